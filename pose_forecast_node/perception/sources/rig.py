"""The first stage: one source, or several that are fused into one."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.sources.agreement import Agreement
from pose_forecast_node.perception.sources.clock import StreamClock
from pose_forecast_node.perception.sources.coverage import BlindFloor, Coverage
from pose_forecast_node.perception.sources.fusion import Fused, Fusion
from pose_forecast_node.perception.sources.measurement import Measurement
from pose_forecast_node.perception.sources.source import Source
from pose_forecast_node.perception.sources.timeline import Pacer, SourceTiming
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import TORSO, Skeleton

SURVEY_INTERVAL = 0.19  # seconds between looks at what each camera covers, and whether they agree
MISSED_FRAMES, MIN_PATIENCE = 2.5, 0.25  # periods and seconds, after which a view is left out


class SourceState(NamedTuple):
    """One of several sources, for diagnostics. Seconds."""

    topic: str
    failure: str
    """Why its floor is not watched. Empty if it is."""
    warnings: list[str]
    period: float
    delay: float
    people: int


class Rig:
    """All the sensors: observations in, and measurements out in one frame and on one clock."""

    def __init__(self, skeleton: Skeleton, settings: Settings) -> None:
        self.skeleton, self.settings, self.transforms = skeleton, settings, TfBuffer()
        count = len(settings.input_topics)
        self.sources = [Source(skeleton, settings, self.transforms, i) for i in range(count)]
        self._timings = [SourceTiming() for _ in range(count)]
        self._coverage = [
            Coverage(settings.field_of_view, settings.camera_range) for _ in range(count)
        ]
        self._latest: list[Measurement | None] = [None] * count
        self._refusals, self._unplaced = [""] * count, [0] * count
        self._cameras = np.full((count, 3), np.nan)
        self._pacer, self._clock = Pacer(), StreamClock(0)
        self._fusion, self._agreement = (
            Fusion(Anatomy(skeleton), count),
            Agreement(settings.input_topics),
        )
        self._torso = skeleton.indices(*TORSO)
        self._frame, self._frame_source, self._fused_frame = "", count, ""
        self._origin_ns: int | None = None
        self._surveyed_at = -np.inf

    def decoder(
        self, topic: str, message_type: str, source: int = 0
    ) -> Callable[[Message], Observation]:
        return self.sources[source].decoder(topic, message_type)

    def read(self, observation: Observation, received_ns: int) -> Measurement | None:
        """None for a frame that only adds to the next. Raises InputError for one refused."""
        if not 0 <= (index := observation.source) < len(self.sources):
            raise InputError(f"There is no source {index}. Add its topic to input_topic.")
        source = self.sources[index]
        if len(self.sources) == 1:
            return source.read(observation, received_ns)
        try:
            own = source.read(observation, received_ns)
        except InputError as error:
            self._refusals[index] = str(error)
            raise InputError(f"{source.topic}: {error}") from error
        if own.tick.lag is not None and not len(own.poses):
            return None
        jump = self._take(index, own)
        periods = [t.period for t in self._timings if t.silent_for(received_ns) < 1]
        stamp_ns = self._pacer.due(index, self._timings[index], min(periods))
        return None if stamp_ns is None else self._fuse(stamp_ns, received_ns, jump)

    def states(self, now_ns: int) -> list[SourceState]:
        """Empty for a single source, whose state is the node's own."""
        return [
            SourceState(
                source.topic,
                self._failure(index, now_ns),
                [*source.notes(), *filter(None, [self._agreement.problem(index)])],
                timing.period,
                timing.delay,
                len(latest.poses) if latest else 0,
            )
            for index, (source, timing, latest) in enumerate(
                zip(self.sources, self._timings, self._latest, strict=True)
            )
            if len(self.sources) > 1
        ]

    def notes(self) -> list[str]:
        """What is being corrected, or cannot be, that the user had better fix at a sensor."""
        notes = [note for source in self.sources for note in source.notes()]
        problems = map(self._agreement.problem, range(len(self.sources)))
        return list(dict.fromkeys([*notes, *filter(None, problems)]))

    def forget_refused(self) -> None:
        for source in self.sources:
            source.forget_refused()

    def share_frame(self, index: int, frame: str) -> None:
        """The first source that names a frame sets the fixed frame for all."""
        if frame and index <= self._frame_source and frame != self._frame:
            self._frame, self._frame_source = frame, index
            self._fusion = Fusion(Anatomy(self.skeleton), len(self.sources))
            for later in self.sources[index + 1 :]:
                later.transformer.fixed_frame = frame

    def _take(self, index: int, own: Measurement) -> Floats | None:
        """Gives fusion one source's frame. Returns the step in TF that it shows, if any."""
        tick, timing = own.tick, self._timings[index]
        self.share_frame(index, own.frame_id)
        captured_ns = tick.stamp_ns - round((tick.lag or 0) * NANOSECONDS)
        timing.add(captured_ns, tick.received_ns, after_break=tick.after_break)
        detections = own.poses[~np.isnan(own.poses[..., 0]).all(1)]
        self._unplaced[index] = len(own.poses) - len(detections) * own.in_metres
        self._latest[index], self._refusals[index] = own, ""
        if (camera := self.sources[index].transformer.camera_pose) is not None:
            self._cameras[index] = camera[:3, 3]
        jump, time = own.jump, self._seconds(timing.captured_ns)
        leads = index == self._pacer.leader
        if jump is not None and not (leads and self._fusion.follow(index, jump, detections)):
            jump = None
        self._fusion.add(index, time, detections)
        self._agreement.add(index, time, detections.take(self._torso, 1).sum(1) / len(TORSO))
        return jump

    def _fuse(self, stamp_ns: int, received_ns: int, jump: Floats | None) -> Measurement:
        indices, settings = range(len(self.sources)), self.settings
        fresh = [
            t.silent_for(received_ns) < max(MISSED_FRAMES * min(t.period, 0.25), MIN_PATIENCE)
            for t in self._timings
        ]
        fused = self._fusion.fuse(time := self._seconds(stamp_ns), np.array(fresh), self._cameras)
        if not 0 <= time - self._surveyed_at < SURVEY_INTERVAL:
            self._survey(time, fused)
        failed = [index for index in indices if self._failure(index, received_ns)]
        working = [index for index in indices if index not in failed]
        blind = BlindFloor(
            [self.sources[index].topic for index in failed],
            [self._coverage[index] for index in failed],
            [self._coverage[index] for index in working],
        )
        # We cannot tell whether another camera has placed someone whom one could not.
        unplaced = max(
            count * is_fresh for count, is_fresh in zip(self._unplaced, fresh, strict=True)
        )
        tick, from_last_frame = self._clock.read(stamp_ns, received_ns), None
        if self._frame != self._fused_frame:
            with suppress(InputError):
                from_last_frame = self.transforms.lookup(self._frame, self._fused_frame, stamp_ns)
            tick, self._fused_frame = tick.restarted(), self._frame
        self._clock.accept(tick, stamp_ns)
        patience = max(self.sources[self._pacer.leader].latency, 0) + settings.input_timeout
        return Measurement(
            tick,
            stamp_ns + round(patience * NANOSECONDS),
            self._frame,
            np.concatenate([fused.poses, np.full((unplaced, len(self.skeleton), 3), np.nan)]),
            fused.labels + (None,) * unplaced,
            np.append(fused.lags, [0.0] * unplaced),
            tuple(self.sources[index].camera_frame for index in working),
            jump=jump,
            from_last_frame=from_last_frame,
            duplicates=fused.duplicates,
            blind=blind if failed else None,
            depth_views=tuple(
                view
                for own in self._latest
                if own and own.frame_id == self._frame
                for view in own.depth_views
            ),
        )

    def _survey(self, time: float, fused: Fused) -> None:
        self._surveyed_at = time
        self._agreement.compare(time)
        places, alone = np.nanmean(fused.poses, 1), fused.seen_by.sum(1) == 1
        for source, coverage, seen in zip(
            self.sources, self._coverage, fused.seen_by.T, strict=True
        ):
            if seen.any():
                coverage.add(source.transformer.camera_pose, places[seen], alone[seen])

    def _failure(self, index: int, now_ns: int) -> str:
        timing, timeout = self._timings[index], self.settings.input_timeout
        if self._refusals[index]:
            return self._refusals[index]
        if timing.silent_for(now_ns) > timeout:
            return "No input is arriving."
        if not timing.on_our_clock or timing.delay > timeout + self.sources[index].latency:
            return (
                f"Its stamps are {abs(timing.delay):.2f} s from the node's clock. Check the clocks."
            )
        return ""

    def _seconds(self, stamp_ns: int) -> float:
        self._origin_ns = stamp_ns if self._origin_ns is None else self._origin_ns
        return (stamp_ns - self._origin_ns) / NANOSECONDS
