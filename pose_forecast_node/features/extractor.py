"""Pose features, and progress through tasks, for the people in a scene."""

from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.tasks import Progress, TaskMatcher
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.layouts import Layout


@dataclass(frozen=True)
class Features:
    """Everyone's normalised pose and embedding (P, 64) at one moment."""

    stamp_ns: int
    frame_id: str
    person_ids: Ints
    places: Floats
    """(P, 3): each pelvis in `frame_id`. NaN for someone seen only in 2D."""
    poses: Floats
    """(P, 13, 3), normalised. NaN while someone is hidden, as is their embedding."""
    embeddings: Floats
    progress: list[Progress] | None
    """None if there are no tasks to recognise."""


class FeatureExtractor:
    """Scenes in, `Features` out."""

    def __init__(
        self, encoder: PoseEncoder, skeleton: Skeleton, matcher: TaskMatcher | None
    ) -> None:
        self.encoder, self.matcher = encoder, matcher
        slots = [skeleton.joints.index(j) if j in skeleton.joints else -1 for j in BODY_13.joints]
        self._layout = Layout("model", len(skeleton), np.array(slots))
        self._pelvis = skeleton.pelvis
        self._segment = 0

    def extract(self, scene: Scene) -> Features:
        """Call with every scene, in order."""
        if self.matcher and scene.segment != self._segment:
            self._segment = scene.segment
            self.matcher.forget()
        present = scene.tracks.window[-1]
        poses = self.encoder.normalize(self._layout.pick(present))
        poses[~scene.tracks.in_view] = np.nan
        people = scene.tracks.ids, self._pelvis @ present
        return self.of_poses(scene.stamp_ns, scene.frame_id, scene.seconds, *people, poses)

    def of_poses(
        self, stamp_ns: int, frame_id: str, seconds: float, ids: Ints, places: Floats, poses: Floats
    ) -> Features:
        embeddings = self.encoder.embed_normalized(poses)
        progress = self.matcher.update(seconds, ids, embeddings) if self.matcher else None
        return Features(stamp_ns, frame_id, ids, places, poses, embeddings, progress)
