"""Made-up depth cameras with a tracker's faults, to watch any motion from several sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS, Observation, StampedTransform
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm, resample


@dataclass(frozen=True)
class SimulatedCamera:
    """It stands at `place` and looks level at the origin, along its x axis. Metres and seconds."""

    name: str
    place: tuple[float, float, float]
    rate: float = 30
    noise: float = 0.008
    bias: float = 0.0
    """How much nearer it puts people, as trackers that see only a body's surface do."""
    skew: float = 0.0
    """How far its clock is ahead."""
    delay: float = 0.05
    swaps: bool = False
    """It exchanges left and right for people whose backs it sees."""
    occlusion: bool = False
    """It misses joints that are behind a trunk."""

    @property
    def turn(self) -> Rotation:
        return Rotation.from_euler("z", np.arctan2(-self.place[1], -self.place[0]))

    def transform(self, parent: str) -> StampedTransform:
        return StampedTransform(parent, self.name, 0, (*self.place, *self.turn.as_quat().tolist()))

    def hidden(self, poses: Floats) -> Mask:
        """(P, J)"""
        rays = poses[..., :2] - self.place[:2]
        trunks = BODY_13.pelvis @ rays
        along = rays @ trunks.T / norm(rays)[..., None]
        behind = (norm(trunks) ** 2 - along**2 < 0.16**2) & (norm(rays)[..., None] > along + 0.12)
        return np.asarray(behind.any(2) & self.occlusion)

    def see(self, poses: Floats, rng: np.random.Generator) -> Floats:
        """Poses (P, J, 3) in its own frame."""
        seen = np.where(self.hidden(poses)[..., None], np.nan, poses - self.place)
        sight = BODY_13.pelvis @ (poses - self.place)
        from_behind = np.cross(sight, BODY_13.leftward @ poses)[:, 2] > 0
        seen = np.where((from_behind & self.swaps)[:, None, None], seen[:, BODY_13.mirrored], seen)
        seen += (
            rng.normal(0, self.noise, seen.shape)
            - self.bias * (sight / norm(sight)[:, None])[:, None]
        )
        own: Floats = seen[~np.isnan(seen).all((1, 2))] @ self.turn.as_matrix()
        return own


def film(
    clip: Floats, cameras: Sequence[SimulatedCamera], start_ns: int, seed: int = 0
) -> Iterator[tuple[int, Observation]]:
    """Each camera's frames of a clip at 25 fps, with the times at which they arrive, in order."""
    rng, times = np.random.default_rng(seed), np.arange(len(clip)) / FPS
    frames = []
    for index, camera in enumerate(cameras):
        moments = np.arange(rng.uniform(0, 1 / camera.rate), times[-1], 1 / camera.rate)
        for moment, poses in zip(moments, resample(moments, times, clip), strict=True):
            stamp_ns = start_ns + round((moment + camera.skew) * NANOSECONDS)
            seen = Observation(stamp_ns, camera.name, camera.see(poses, rng), source=index)
            frames.append((start_ns + round((moment + camera.delay) * NANOSECONDS), seen))
    return iter(sorted(frames, key=lambda frame: frame[0]))
