"""What the forecast stage gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.perception.tracking.lost import LOST_RADIUS
from pose_forecast_node.perception.tracking.scene import Scene


@dataclass(frozen=True)
class Result:
    """One second of everyone's motion, in order of id. The lost are held where they are."""

    scene: Scene
    positions: Floats
    """(25, P, J, 3) metres in `scene.frame_id`, 40 ms apart, from 40 ms after `scene.stamp_ns`."""
    radii: Floats
    """(25, P, J) metres."""

    @classmethod
    def of(cls, scene: Scene, positions: Floats, radii: Floats) -> "Result":
        """From the forecasts of the people who are tracked."""
        radii = np.maximum(radii, scene.tracks.min_radius)
        return cls(
            scene,
            _joined(scene, positions, scene.lost.poses, 1),
            _joined(scene, radii, LOST_RADIUS, 1),
        )

    @cached_property
    def person_ids(self) -> Ints:
        return _joined(self.scene, self.scene.tracks.ids, self.scene.lost.ids)

    @property
    def lost(self) -> Mask:
        """(P,): held and not forecast. The others are the rows of `scene.tracks`."""
        return _joined(self.scene, np.zeros(len(self.scene.tracks.ids), bool), True)

    @property
    def unseen_for(self) -> Floats:
        """(P,) seconds since each person was last measured."""
        return _joined(self.scene, self.scene.tracks.unseen_for, self.scene.lost.unseen_for)

    @property
    def undetected_for(self) -> Floats:
        """(P,) the same, but a shape in the depth counts too."""
        return _joined(self.scene, self.scene.tracks.unseen_for, self.scene.lost.undetected_for)

    @property
    def present(self) -> Floats:
        """(P, J, 3) at the stamp."""
        return _joined(self.scene, self.scene.tracks.window[-1], self.scene.lost.poses)

    @cached_property
    def present_radii(self) -> Floats:
        """(P, J): 0 for a joint that has just been measured."""
        tracks = self.scene.tracks
        guessed = _joined(
            self.scene, np.maximum(tracks.uncertainty, tracks.min_radius), LOST_RADIUS
        )
        radii: Floats = np.minimum(guessed, self.radii[0])
        return radii

    @cached_property
    def all_positions(self) -> Floats:
        """(26, P, J, 3): `present`, and then `positions`."""
        return np.concatenate([self.present[None], self.positions])

    @cached_property
    def all_radii(self) -> Floats:
        """(26, P, J): `present_radii`, and then `radii`."""
        return np.concatenate([self.present_radii[None], self.radii])


def _joined(scene: Scene, tracked: NDArray[Any], lost: Any, axis: int = 0) -> NDArray[Any]:
    if not len(scene.lost.ids):
        return tracked
    shape = (*tracked.shape[:axis], len(scene.lost.ids), *tracked.shape[axis + 1 :])
    order = np.concatenate([scene.tracks.ids, scene.lost.ids]).argsort()
    return np.concatenate([tracked, np.broadcast_to(lost, shape)], axis).take(order, axis)
