"""The node's outputs for a recording, written to a bag at the times they would have gone out."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.messages.common import Message, SideInput
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.outputs.diagnostics import Diagnostics
from pose_forecast_node.outputs.loop import OutputLoop
from pose_forecast_node.outputs.transport import Client, Fallback, Publisher
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from pose_forecast_node.recordings.bag.writer import new_bag
from pose_forecast_node.recordings.lookahead import Lookahead
from pose_forecast_node.recordings.playback import answered
from pose_forecast_node.recordings.sequences import load_extractor
from pose_forecast_node.recordings.stream import received_messages

log = logging.getLogger(__name__)

MAX_SILENCE_NS = 10 * NANOSECONDS  # of timer ticks in one gap; they would only repeat "blind"


@dataclass
class _BagPublisher:
    publish: Callable[[Message], None]
    wanted: bool

    def get_subscription_count(self) -> int:
        return self.wanted


@dataclass
class _BagTimer:
    period_ns: int
    callback: Callable[[], None]
    since_ns: int = 0

    @property
    def due_ns(self) -> int:
        return self.since_ns + self.period_ns


class _BagClient:
    """A bag holds no services, so a call goes nowhere."""

    def ready(self) -> bool:
        return True

    def call(
        self, fields: Mapping[str, object], answered: Callable[[Message], None] = lambda _: None
    ) -> bool:
        return True


class BagTransport:
    """The `Transport` of `replay`: time is the bag's, and work takes none of it."""

    factory, name = BAG_FACTORY, "/pose_forecast"

    def __init__(self, write: Callable[[str, int, Message], None], only: Collection[str]) -> None:
        """`only` names topics by their last part. Empty: all but the markers, which are bulky."""
        self._write, self._only = write, only
        self.topics: list[str] = []
        self.subscriptions: list[SideInput] = []
        self._now_ns: int | None = None
        self._early: list[tuple[str, Message]] = []
        self._timers: list[_BagTimer] = []

    def publisher(
        self, topic: str, message_type: str, depth: int, *, latched: bool = False
    ) -> Publisher:
        self.topics.append(short := topic.rpartition("/")[2])
        wanted = short in self._only if self._only else not short.endswith("markers")

        name = topic.replace("~", self.name)
        name = name if name.startswith("/") else f"/{name}"

        def publish(message: Message) -> None:
            if wanted and self._now_ns is None:
                self._early.append((name, message))
            elif wanted:
                self._write(name, self.now_ns(), message)

        return _BagPublisher(publish, wanted)

    def subscribe(
        self,
        topic: str,
        message_type: str,
        callback: Callable[[Message], None],
        *,
        latched: bool = False,
    ) -> None:
        self.subscriptions.append(SideInput(topic.replace("~", self.name), message_type, callback))

    def client(self, service: str, service_type: str) -> Client:
        return _BagClient()

    def watchdog(self, fallbacks: Sequence[Fallback]) -> Callable[[], bool]:
        return lambda: True

    def every(self, seconds: float, callback: Callable[[], None]) -> Callable[[], None]:
        self._timers.append(timer := _BagTimer(round(seconds * NANOSECONDS), callback))
        return lambda: setattr(timer, "since_ns", self.now_ns())

    def now_ns(self) -> int:
        return self._now_ns or 0

    def steady(self) -> float:
        return self.now_ns() / NANOSECONDS

    def advance(self, now_ns: int) -> None:
        """Runs the timers that fall due up to then."""
        start = now_ns if self._now_ns is None else self._now_ns
        while self._early:
            topic, message = self._early.pop(0)
            self._write(topic, now_ns, message)
        end = min(now_ns, start + MAX_SILENCE_NS)
        for timer in self._timers:
            if timer.due_ns <= start:  # at first, and after a long silence
                timer.since_ns = start
        while self._timers and (timer := min(self._timers, key=lambda t: t.due_ns)).due_ns <= end:
            self._now_ns = timer.since_ns = timer.due_ns
            timer.callback()
        self._now_ns = max(now_ns, start)


def replay(recording: Path, output: Path, pipeline: Pipeline, only: Iterable[str] = ()) -> int:
    """Returns the number of forecasts."""
    extractor, origin = load_extractor(pipeline.settings, pipeline.forecaster.skeleton), ""
    with new_bag(output) as write, Lookahead(pipeline, partial(_scenes, recording)) as ahead:
        transport = BagTransport(write, only := set(only))
        loop = OutputLoop(transport, pipeline, extractor)
        Diagnostics(transport, "forecast", lambda: loop.status(origin))
        if unknown := only - set(transport.topics):
            raise InputError(
                f"These parameters give no topic '{min(unknown)}'. "
                f"Choose from {', '.join(transport.topics)}."
            )
        stream = received_messages(
            recording, pipeline.source, transport.advance, transport.subscriptions
        )
        for received in tqdm(stream, unit="frame", disable=None, delay=1):
            if received.origin != origin and _worth_running_ahead(pipeline, received.origin):
                pipeline.ahead = ahead.take
            origin = received.origin
            loop.receive(received, transport.steady())
        drops = loop.health.drops.lines()
        if not loop.health.forecasts:
            raise RecordingError(f"{recording} holds no usable skeletons. {' '.join(drops[:1])}")
    for line in drops + pipeline.notes():
        log.warning("%s: %s", recording, line)
    return loop.health.forecasts


def _worth_running_ahead(pipeline: Pipeline, origin: str) -> bool:
    """In images, finding the people takes most of the time, and would be done twice."""
    spare_core = len(os.sched_getaffinity(0)) > 1
    return spare_core and pipeline.forecaster.backend == "cpu" and "Image)" not in origin


def _scenes(recording: Path, pipeline: Pipeline) -> Iterator[Scene]:
    """Those of `replay`. Its outputs are made only since they subscribe to the robot's state."""
    transport = BagTransport(lambda *_: None, ())
    OutputLoop(transport, pipeline, load_extractor(pipeline.settings, pipeline.forecaster.skeleton))
    stream = received_messages(recording, pipeline.source, side=transport.subscriptions)
    return (scene for _, scene in answered(stream, pipeline.track, recording))
