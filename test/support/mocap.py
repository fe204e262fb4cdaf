"""Small BVH and ExPI files of our own making."""

import numpy as np

from pose_forecast_node.recordings.formats.expi import EXPI_18
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from support.streams import STANDING

TURNS = "CHANNELS 3 Zrotation Xrotation Yrotation"


def bvh_text(frames=51):
    """The rest pose in centimetres, y up, at 50 Hz. It moves ahead at 1 m/s, left arm raised."""
    rest = dict(zip(BODY_13.joints, 100 * BODY_13.rest_pose[:, [1, 2, 0]], strict=True))

    def chain(names, joints, origin=(0, 0, 0)):
        if not names:
            return "End Site\n{\nOFFSET 0 -5 0\n}\n"
        offset = " ".join(f"{value:g}" for value in rest[joints[0]] - origin)
        inner = chain(names[1:], joints[1:], rest[joints[0]])
        return f"JOINT rig:{names[0]}\n{{\nOFFSET {offset}\n{TURNS}\n{inner}}}\n"

    text = ""
    for side in ("Left", "Right"):
        for names, parts in (
            (("Arm", "ForeArm", "Hand"), ("shoulder", "elbow", "wrist")),
            (("UpLeg", "Leg", "Foot"), ("hip", "knee", "ankle")),
        ):
            text += chain(
                [side + name for name in names], [f"{side.lower()}_{part}" for part in parts]
            )
    values = np.zeros((frames, 3 + 13 * 3))
    values[:, 1], values[:, 2], values[:, 4] = 92, 2 * np.arange(frames), -90
    rows = "\n".join(" ".join(f"{value:.1f}" for value in row) for row in values)
    return (
        "HIERARCHY\nROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n"
        f"{text}{chain(['Head'], ['head'])}}}\nMOTION\nFrames: {frames}\nFrame Time: 0.02\n{rows}\n"
    )


def expi_take(seed=0, seconds=2.0):
    nearest = [0, 0, 0, 0, *range(1, 13), 11, 12]
    offsets = EXPI_18.rest_pose - BODY_13.rest_pose[nearest]
    return (two_people_meeting(seconds, seed=seed)[:, :, nearest] + offsets).round(4)


def expi_text(take):
    names = [
        f"{person}-{joint}-{axis}" for person in "mf" for joint in EXPI_18.joints for axis in "xyz"
    ]
    rows = (",".join(f"{value:.1f}" for value in 1000 * frame.ravel()) for frame in take)
    return "\n".join([",".join(names), *rows, ""])


def arm_exercise(side, frames):
    """(frames, 1, 13, 3): one straight arm rises, through the front, to overhead."""
    shoulder, elbow, wrist = BODY_13.indices(
        *(f"{side}_{p}" for p in ("shoulder", "elbow", "wrist"))
    )
    poses, angle = np.tile(STANDING, (frames, 1, 1)), np.linspace(0, 3, frames)
    direction = np.stack([np.sin(angle), 0 * angle, -np.cos(angle)], 1)
    poses[:, elbow], poses[:, wrist] = (
        STANDING[shoulder] + reach * direction for reach in (0.28, 0.53)
    )
    return poses[:, None]
