"""What `pose-forecast calibrate` gathers, and what it prints."""

import shlex
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.drops import Drops
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS, ReceivedMessage
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.frames.transformer import FrameTransformer
from pose_forecast_node.perception.sources.extrinsics import Calibrator, Recording
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.perception.tracking.identities import assign
from pose_forecast_node.skeleton.geometry import median_seen, norm, transformed

MAX_RECORDED_FRAMES = 20_000  # of each camera: over ten minutes
MAX_RECORDED_PEOPLE = 4
SAME_ROW = 0.4  # metres from one frame to the next


class CalibrationSession:
    """Keeps each camera's skeletons in its own frame, then places each against the first."""

    def __init__(self, rig: Rig) -> None:
        if len(rig.sources) < 2:
            raise InputError("Name the cameras' topics, the reference first: --topic /a,/b")
        self._rig, self._drops = rig, Drops()
        # With no TF of their own, these only find the unit.
        self._transformers = [FrameTransformer(rig.skeleton, "", TfBuffer()) for _ in rig.sources]
        self._frames = [""] * len(rig.sources)
        self._seen: list[dict[int, Floats]] = [{} for _ in rig.sources]

    def add(self, received: ReceivedMessage) -> None:
        observation, index = received.observation(), received.source
        stamp_ns = observation.stamp_ns or received.received_ns
        if not len(observation.poses) or len(self._seen[index]) >= MAX_RECORDED_FRAMES:
            return
        try:
            if (frame := observation.camera_frame or observation.frame_id) != observation.frame_id:
                back = self._rig.transforms.lookup(frame, observation.frame_id, stamp_ns)
                poses = transformed(observation.poses, back)
                observation = replace(observation, frame_id=frame, poses=poses)
            self._seen[index][stamp_ns] = self._transformers[index].place(observation, stamp_ns)[1]
            self._frames[index] = frame
        except InputError as error:
            self._drops.add(error)

    def results(self) -> list[dict[str, Any]]:
        """One for each camera but the first. Metres and seconds."""
        for source, seen in zip(self._rig.sources, self._seen, strict=True):
            if not seen:
                raise InputError(f"Nobody was seen on {source.topic}. {self._drops.latest}".strip())
        origin_ns = min(self._seen[0])
        first, *others = (_recording(seen, origin_ns) for seen in self._seen)
        return [self._result(index, first, other) for index, other in enumerate(others, 1)]

    def _result(self, index: int, first: Recording, other: Recording) -> dict[str, Any]:
        tree, topic = self._rig.transforms, self._rig.sources[index].topic
        reference, frame, stamp_ns = self._frames[0], self._frames[index], max(self._seen[0])
        # The driver publishes the frames inside a camera, so give the link at which it is mounted.
        ours, theirs = tree.ancestors(reference), tree.ancestors(frame)
        if not frame or frame in ours:
            raise InputError(
                f"{topic} is in frame '{frame}', which is not its own. "
                "Give each camera its own frame, with the first topic's above the others in TF."
            )
        parent = next((name for name in theirs if name in ours), ours[-1])
        child = next(name for name in reversed(theirs) if name not in ours)
        try:
            calibrator = Calibrator(self._rig.skeleton, first, other)
            found = calibrator.solve()
        except InputError as error:
            raise InputError(f"{topic}: {error}") from error
        above, below = tree.lookup(parent, reference, stamp_ns), tree.lookup(frame, child, stamp_ns)
        mount, before = above @ found.matrix @ below, None
        with suppress(InputError):
            before = calibrator.score(tree.lookup(reference, frame, stamp_ns), 0).residual
        return {
            "topic": topic,
            "frame_id": parent,
            "child_frame_id": child,
            "translation": mount[:3, 3].round(4).tolist(),
            "quaternion": Rotation.from_matrix(mount[:3, :3]).as_quat().round(6).tolist(),
            "clock_offset_s": round(found.clock_offset, 3),
            "residual_m": round(found.residual, 4),
            "residual_before_m": before and round(before, 4),
            "poses": found.poses,
        }


def format_results(results: list[dict[str, Any]], first_latency: float) -> str:
    lines = []
    for one in results:
        names = ("x", "y", "z", "qx", "qy", "qz", "qw", "frame-id", "child-frame-id")
        values = *one["translation"], *one["quaternion"], one["frame_id"], one["child_frame_id"]
        words = [
            word
            for name, value in zip(names, values, strict=True)
            for word in (f"--{name}", _word(value))
        ]
        before = one["residual_before_m"]
        lines += [
            f"{one['topic']}, from {one['poses']} poses",
            f"  Residual      {100 * one['residual_m']:.1f} cm between the cameras' joints (median)"
            + (f"; {100 * before:.1f} cm with the present TF" if before else ""),
            f"  Clock offset  {1000 * one['clock_offset_s']:+.0f} ms against the first camera",
            "  Publish this, in place of any other transform to that frame:",
            f"ros2 run tf2_ros static_transform_publisher {shlex.join(words)}",
            "",
        ]
    latencies = [first_latency + one["clock_offset_s"] for one in results]
    setting = ", ".join(f"{seconds:.3f}" for seconds in [first_latency, *latencies])
    return "\n".join([*lines, f'To allow for the clocks, set latency: "{setting}"'])


def _word(value: float | str) -> str:
    return value if isinstance(value, str) else np.format_float_positional(value, trim="0")


def _recording(seen: dict[int, Floats], origin_ns: int) -> Recording:
    stamps = sorted(seen)
    people = min(max(map(len, seen.values())), MAX_RECORDED_PEOPLE)
    # Twice the rows, so that someone new never continues the row of someone who has just gone.
    poses = np.full((len(stamps) + 1, 2 * people, *seen[stamps[0]].shape[1:]), np.nan)
    for last, rows, stamp in zip(poses, poses[1:], stamps, strict=False):
        found = seen[stamp][:people]
        distances = median_seen(norm(last[:, None] - found))
        kept, matched = assign(distances, distances < SAME_ROW)
        rows[kept], new = found[matched], np.delete(found, matched, 0)
        rows[np.flatnonzero(np.isnan(last).all((1, 2)))[: len(new)]] = new
    return Recording((np.array(stamps) - origin_ns) / NANOSECONDS, poses[1:])
