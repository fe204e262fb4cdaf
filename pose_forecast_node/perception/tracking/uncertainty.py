"""How far a tracked person's joints may be from where we have them. All are (P, J) metres."""

import math

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.perception.tracking.filtering import RELAX_AFTER
from pose_forecast_node.perception.tracking.lost import Records
from pose_forecast_node.perception.tracking.step import Step
from pose_forecast_node.skeleton.anatomy import REACH_SPEED, WALK_SPEED, Anatomy
from pose_forecast_node.skeleton.geometry import norm

SLOWEST_STEP = 0.21  # seconds between frames of the slowest tracker trained for


def update_uncertainty(people: Records, unseen: Floats, step: Step, anatomy: Anatomy) -> None:
    """`unseen` is the seconds since each joint was measured."""
    # Across a long gap between frames, the window is mostly a straight line of our drawing.
    drawn = max(step.elapsed - SLOWEST_STEP, 0) / 2
    if not (drawn or np.count_nonzero(unseen) or np.count_nonzero(people["uncertainty"])):
        return
    hidden_for = unseen.min(1, keepdims=True)
    joint = np.minimum(REACH_SPEED * (unseen - hidden_for), anatomy.guess_error)
    # Guesses stay in the window for a while after the joint is back.
    fading = people["uncertainty"] * math.exp(-step.elapsed / 0.1) - 1e-3
    people["uncertainty"] = np.maximum(joint + WALK_SPEED * np.maximum(hidden_for, drawn), fading)


def min_radius(
    people: Records, unseen: Floats, late: Floats, step: Step, anatomy: Anatomy
) -> Floats:
    """For what no model can know from the window. `late` (P,) is the seconds since a capture."""
    if not any(map(np.count_nonzero, (unseen, late, people["unconfirmed"]))):
        return unseen
    # They may have stopped where they were last seen, and a leap may be a phantom's.
    radius: Floats = np.maximum(
        norm(people["pose"] - people["sure_pose"]), WALK_SPEED * late[:, None]
    )
    hidden_for = unseen - unseen.min(1, keepdims=True)
    if np.count_nonzero(guessed := hidden_for > RELAX_AFTER):
        poses = np.where(guessed[..., None], np.nan, people["pose"])
        level = poses if step.gravity_rotation is None else poses @ step.gravity_rotation
        radius += np.minimum(anatomy.posture_error(level), REACH_SPEED * hidden_for)
    return radius
