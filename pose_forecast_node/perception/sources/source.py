"""The first stage: all that is true of one sensor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.codecs import codec_for
from pose_forecast_node.messages.common import DecodeContext, Message
from pose_forecast_node.observation import NANOSECONDS, Label, Observation
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.frames.transformer import FrameTransformer
from pose_forecast_node.perception.sources.clock import StreamClock, Tick
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.layouts import load_layout


@dataclass(frozen=True)
class Measurement:
    """One frame of detections, with nothing left in it of its sensor's frame, unit or clock."""

    tick: Tick
    stale_ns: int
    """When it is too old to act on."""
    frame_id: str
    poses: Floats
    """(P, J, 3) metres in `frame_id`, NaN where unseen."""
    labels: tuple[Label, ...]


class Source:
    """One sensor's codec, clock, TF, unit and staleness: messages in, measurements out."""

    def __init__(self, skeleton: Skeleton, settings: Settings) -> None:
        self.skeleton, self.settings = skeleton, settings
        self.transforms = TfBuffer()
        self.transformer = FrameTransformer(skeleton, settings.fixed_frame, self.transforms)
        self._anatomy = Anatomy(skeleton)
        self._clock = StreamClock()
        self._refused: tuple[int, str] | None = None
        self._frame: str | None = None

    @cached_property
    def _context(self) -> DecodeContext:
        layout = load_layout(self.settings.layout, self.skeleton)
        return DecodeContext(self.skeleton, layout, self.settings.min_confidence, self.transforms)

    def decoder(self, topic: str, message_type: str) -> Callable[[Message], Observation]:
        codec, context = codec_for(topic, message_type), self._context
        return lambda message: codec.decode(message, context)

    def read(self, observation: Observation, received_ns: int) -> Measurement:
        """Raises InputError, with the reason, for a frame that must not be answered."""
        tick = self._clock.read(observation.stamp_ns, received_ns)
        frame, poses = self._place(observation, tick.stamp_ns)
        if frame != self._frame:
            self._frame, tick = frame, tick._replace(seconds=0.0, after_break=True)
        self._clock.accept(tick)
        stale_ns = tick.stamp_ns + round(self.settings.input_timeout * NANOSECONDS)
        labels = observation.labels or (None,) * len(poses)
        return Measurement(tick, stale_ns, frame, self._anatomy.without_impossible(poses), labels)

    def _place(self, observation: Observation, stamp_ns: int) -> tuple[str, Floats]:
        """People who could not be placed are not tracked, so an empty frame must not clear them."""
        if self._refused and not len(observation.poses):
            refused_ns, reason = self._refused
            if abs(stamp_ns - refused_ns) <= self.settings.max_hidden * NANOSECONDS:
                raise InputError(reason)
        try:
            placed = self.transformer.place(observation, stamp_ns)
        except InputError as error:
            self._refused = stamp_ns, str(error)
            raise
        self._refused = None
        return placed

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
