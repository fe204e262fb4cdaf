"""All that is true of one sensor."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import depth_image
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.codecs import codec_for
from pose_forecast_node.messages.common import DecodeContext, Message, SideInput
from pose_forecast_node.messages.images import IMAGE
from pose_forecast_node.observation import NANOSECONDS, Observation, hold_time
from pose_forecast_node.perception.frames.jumps import JumpDetector
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.frames.transformer import FrameTransformer
from pose_forecast_node.perception.sources.clock import StreamClock
from pose_forecast_node.perception.sources.depth_view import DepthView
from pose_forecast_node.perception.sources.measurement import Measurement
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.layouts import load_layout


class _Refusal(NamedTuple):
    reason: str
    received_ns: int
    sightings: int


class Source:
    """One sensor's codec, clock, TF, unit and staleness: messages in, measurements out."""

    def __init__(
        self, skeleton: Skeleton, settings: Settings, transforms: TfBuffer, index: int
    ) -> None:
        """It is the source of the `index`th input topic."""
        self._skeleton, self._settings, self._transforms = skeleton, settings, transforms
        self.topic, self._layout = (
            settings.input_topics[index],
            settings.per_source("layout")[index],
        )
        self.latency = float(settings.per_source("latency")[index])
        self.transformer = FrameTransformer(skeleton, settings.fixed_frame, transforms)
        self._anatomy = Anatomy(skeleton)
        self._clock = StreamClock(self.latency)
        self._jumps = JumpDetector()
        self._refusal: _Refusal | None = None
        self.camera_frame = ""
        self._frame: str | None = None

    @cached_property
    def _context(self) -> DecodeContext:
        layout = load_layout(self._layout, self._skeleton)
        return DecodeContext(
            self._skeleton, layout, self._settings.min_confidence, self._transforms
        )

    def decoder(self, topic: str, message_type: str) -> Callable[[Message], Observation]:
        codec, context = codec_for(topic, message_type), self._context
        return lambda message: codec.decode(message, context)

    def side_inputs(self, topic: str, message_type: str) -> list[SideInput]:
        """Other topics that its codec wants to hear."""
        inputs = [
            SideInput(name, message_type, partial(take, context=self._context))
            for name, take in codec_for(topic, message_type).side_inputs(topic).items()
        ]
        if message_type == CLOUD and self._settings.use_depth:
            take = partial(depth_image.take, context=self._context)
            inputs.append(SideInput(depth_image.topic_beside(topic), IMAGE, take))
        return inputs

    def read(self, observation: Observation, received_ns: int) -> Measurement:
        """Raises InputError, with the reason, for a frame that must not be answered."""
        # People who could not be placed are not tracked, so an empty frame must not clear them.
        if (refusal := self._refusal) is not None:
            hold = hold_time(refusal.sightings, self._settings.hold_lost)
            if abs(received_ns - refusal.received_ns) > hold * NANOSECONDS:
                refusal = None
            elif not len(observation.poses):
                raise InputError(refusal.reason)
        self._refusal = None
        try:
            return self._measure(observation, received_ns)
        except InputError as error:
            if len(observation.poses):
                sightings = refusal.sightings if refusal else 0
                self._refusal = _Refusal(str(error), received_ns, sightings + 1)
            raise

    def forget_refused(self) -> None:
        self._refusal = None

    def _measure(self, observation: Observation, received_ns: int) -> Measurement:
        settings, tick = self._settings, self._clock.read(observation.stamp_ns, received_ns)
        captured_ns = tick.stamp_ns - round((tick.lag or 0) * NANOSECONDS)
        frame, poses = self.transformer.place(observation, captured_ns)
        from_last_frame = jump = None
        if frame != self._frame:
            with suppress(InputError):
                from_last_frame = self._transforms.lookup(frame, self._frame or "", captured_ns)
            tick = tick.restarted()
            self._frame, self._jumps = frame, JumpDetector()
        self.camera_frame = observation.camera_frame or observation.frame_id or self.camera_frame
        self._clock.accept(tick, observation.stamp_ns)
        if tick.lag is None:
            jump = self._jumps.update(tick.uptime, self.transformer.camera_pose, poses)
        return Measurement(
            tick,
            tick.stamp_ns + round((self.latency + settings.input_timeout) * NANOSECONDS),
            frame,
            self._anatomy.without_impossible(poses),
            observation.labels or (None,) * len(poses),
            np.full(len(poses), tick.lag or 0.0),
            (self.camera_frame,),
            self.transformer.units.unit is not None,
            jump,
            from_last_frame,
            depth_views=self._depth_views(observation, frame),
        )

    def _depth_views(self, observation: Observation, frame: str) -> tuple[DepthView, ...]:
        if (image := observation.depth) is not None and self._settings.use_depth:
            with suppress(InputError):
                stamp_ns = image.stamp_ns - round(self.latency * NANOSECONDS)
                pose = self._transforms.lookup(frame, image.frame_id, stamp_ns)
                return (DepthView(self.topic, stamp_ns, image.millimetres, pose),)
        return ()

    def notes(self) -> list[str]:
        """What is being corrected, or cannot be, that the user had better fix at the sensor."""
        notes, unit = [], self.transformer.units.unit
        if unit not in (None, "metres"):
            notes.append(
                f"The joints are in {unit}. Forecasts are in metres; set the tracker's unit."
            )
        if self._frame == "" and unit:
            notes.append("The skeletons name no frame, so RViz cannot show the forecasts.")
        return notes
