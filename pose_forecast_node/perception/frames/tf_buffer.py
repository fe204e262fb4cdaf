"""A TF tree that behaves the same live and on bags: it answers from what has arrived so far."""

import bisect
import math
from collections import OrderedDict, deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import tf
from pose_forecast_node.messages.common import Message
from pose_forecast_node.observation import NANOSECONDS, StampedTransform

MAX_TF_FRAMES = 4096
MAX_PINNED = 1024  # the first static frames are the robot's, and are never sent again
MAX_DEPTH = 64
HISTORY_NS = 3 * NANOSECONDS
MAX_SAMPLES = 3000
EXTRAPOLATE_NS = NANOSECONDS // 4  # TF often arrives after the skeleton that needs it
HOLD_NS = 5 * NANOSECONDS  # for a link that is sent now and then, and has not moved
_IDENTITY = np.eye(4)


@dataclass
class _Edge:
    parent: str
    static: bool
    samples: deque[StampedTransform]

    @cached_property
    def static_matrix(self) -> Floats:
        return _matrix(np.array(self.samples[-1].pose))


class TfBuffer:
    """The last seconds of each transform, by child frame. Metres, and stamps in nanoseconds."""

    def __init__(self) -> None:
        self._edges: OrderedDict[str, _Edge] = OrderedDict()
        """Those used longest ago come first."""
        self._pinned: set[str] = set()

    def add_message(self, message: Message, *, static: bool) -> None:
        for transform in tf.decode(message):
            self.add(transform, static=static)

    def add(self, link: StampedTransform, *, static: bool) -> None:
        if not math.isfinite(sum(link.pose)) or not 0.5 < math.hypot(*link.pose[3:]) < 2:
            return  # like tf2, ignore it: the link then goes stale, which is reported
        if not link.child or link.child == link.parent:
            return
        edge = self._edges.pop(link.child, None)  # put back below, to keep the oldest first
        if (
            edge is None
            or static
            or edge.static
            or edge.parent != link.parent
            # A bag has looped, or the clock has jumped back: forget the future.
            or link.stamp_ns < edge.samples[-1].stamp_ns - NANOSECONDS // 2
        ):
            edge = _Edge(link.parent, static, deque([link], MAX_SAMPLES))
        elif link.stamp_ns > edge.samples[-1].stamp_ns:
            edge.samples.append(link)
            while len(edge.samples) > 2 and edge.samples[1].stamp_ns < link.stamp_ns - HISTORY_NS:
                edge.samples.popleft()
        self._edges[link.child] = edge
        if static and len(self._pinned) < MAX_PINNED:
            self._pinned.add(link.child)
        while len(self._edges) > MAX_TF_FRAMES:  # ROS4HRI makes new frames for every visitor
            name, oldest = self._edges.popitem(last=False)
            if name in self._pinned:
                self._edges[name] = oldest

    def ancestors(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        chain = [frame]
        while (edge := self._edges.get(chain[-1])) is not None:
            self._edges.move_to_end(chain[-1])
            chain.append(edge.parent)
            if len(chain) > MAX_DEPTH:
                raise InputError(f"TF has a loop above '{frame}'. Give each frame one parent.")
        return chain

    def still_frame(self, frame: str) -> str:
        """The best frame to forecast in. On a mobile robot that is odom, as map jumps."""
        chain = self.ancestors(frame)
        level = [name for name in chain if name.endswith("_level")]
        # A camera's own root is not level, but its accelerometer may have given it a frame that is.
        fallback = level[0] if level and len(chain) == 2 else chain[-1]
        return next((name for name in chain if name.endswith("odom")), fallback)

    def connects(self, first: str, second: str) -> bool:
        return self.ancestors(first)[-1] == self.ancestors(second)[-1]

    def newest(self, frame: str) -> int:
        """The latest stamp of the link above `frame`, or 0 if that is static or absent."""
        edge = self._edges.get(frame)
        return 0 if edge is None or edge.static else edge.samples[-1].stamp_ns

    def lookup(self, target: str, source: str, stamp_ns: int, *, strict: bool = False) -> Floats:
        """(4, 4) that takes a point in `source` to `target`.

        If `strict`, a link that has stopped arriving is stale even though it was not moving.
        """
        hold_ns = EXTRAPOLATE_NS if strict else HOLD_NS
        above_target, above_source = self._path(target, source)
        matrix = self._climb(above_source, stamp_ns, hold_ns)
        if above_target:
            matrix = np.linalg.inv(self._climb(above_target, stamp_ns, hold_ns)) @ matrix
        return matrix

    def _path(self, target: str, source: str) -> tuple[list[str], list[str]]:
        targets, sources = self.ancestors(target), self.ancestors(source)
        shared = next((name for name in sources if name in targets), None)
        if shared is None:
            raise InputError(
                f"TF does not connect '{source}' to '{target}'. "
                "Publish that transform, or change the fixed_frame parameter."
            )
        return targets[: targets.index(shared)], sources[: sources.index(shared)]

    def _climb(self, children: list[str], stamp_ns: int, hold_ns: int) -> Floats:
        matrix: Floats = _IDENTITY.copy()
        for child in children:
            edge = self._edges[child]
            step = (
                edge.static_matrix
                if edge.static
                else _matrix(_pose_at(edge.samples, stamp_ns, hold_ns))
            )
            matrix = step @ matrix
        return matrix


def _pose_at(samples: deque[StampedTransform], stamp_ns: int, hold_ns: int) -> Floats:
    index = bisect.bisect_left(samples, stamp_ns, key=lambda link: link.stamp_ns)
    index = min(max(index, 1), len(samples) - 1)
    before, after = samples[max(index - 1, 0)], samples[index]
    beyond = max(stamp_ns - after.stamp_ns, before.stamp_ns - stamp_ns)
    resting = before is not after and before.pose == after.pose
    if beyond > (hold_ns if resting else EXTRAPOLATE_NS):
        raise InputError(
            f"TF from '{after.parent}' to '{after.child}' has nothing near the time needed. "
            "Check that it is still published, and that all use the same clock."
        )
    start, end = np.array(before.pose), np.array(after.pose)
    if start[3:] @ end[3:] < 0:  # the same rotation, the long way round
        end[3:] *= -1
    share = (stamp_ns - before.stamp_ns) / max(after.stamp_ns - before.stamp_ns, 1)
    # Two samples close together say little about a time far beyond them.
    pose: Floats = start + (end - start) * min(max(share, -25), 25)
    return pose


def _matrix(pose: Floats) -> Floats:
    """Written out because SciPy's `Rotation` takes five times as long for one quaternion."""
    *at, x, y, z, w = pose.tolist()
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), at[0]],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), at[1]],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), at[2]],
            [0, 0, 0, 1],
        ]
    )
