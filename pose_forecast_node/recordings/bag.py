"""ROS 1 and ROS 2 bags as a stream of observations."""

import logging
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path

import zstandard
from rosbags.highlevel import AnyReader

from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.messages.common import Context
from pose_forecast_node.messages.sources import (
    MAX_MESSAGE_BYTES,
    likely_topics,
    refuse_oversize,
    source_for,
)
from pose_forecast_node.messages.tf import TF_MESSAGE, add_transforms
from pose_forecast_node.observation import Arrival
from pose_forecast_node.recordings.salvage import SalvagedBag, storage_files
from pose_forecast_node.recordings.typestore import known_types
from pose_forecast_node.settings import Settings

log = logging.getLogger(__name__)


class IntactBag:
    def __init__(self, reader: AnyReader, path: Path) -> None:
        self._reader, self._path = reader, path
        self.topics = {c.topic: c.msgtype for c in reader.connections if c.msgcount}
        self.deserialize = reader.deserialize

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        wanted = [c for c in self._reader.connections if c.topic in topics]
        count = 0
        try:
            for connection, received_ns, data in self._reader.messages(wanted):
                count += 1
                yield connection.topic, received_ns, data
        except Exception as error:  # damage can surface as any error of the format's parsers
            log.warning("%s is damaged (%s).", self._path, error)
        if count < (listed := sum(connection.msgcount for connection in wanted)):
            log.warning(
                "%s lists %d messages, of which %d are lost.", self._path, listed, listed - count
            )


def _open(path: Path, stack: ExitStack) -> IntactBag | SalvagedBag:
    if not path.exists():
        raise RecordingError(f"There is no {path}. Check the path.")
    path = path.parent if path.name == "metadata.yaml" else path
    files = storage_files(path)
    problem = "it was not closed"
    # A leftover write-ahead log holds messages that the plain reader would silently miss.
    if not any(file.with_name(f"{file.name}-wal").exists() for file in files):
        try:
            reader = stack.enter_context(AnyReader([path], default_typestore=known_types()))
            return IntactBag(reader, path)
        except Exception as error:  # as above
            problem = str(error).rstrip(".")
    bag = SalvagedBag(path)
    if not bag.topics:
        raise RecordingError(
            f"Cannot read {path} as a bag: {problem}. Give a bag's folder, or an .mcap, .db3, "
            ".bag or .npz file. For a killed ROS 1 bag, run `rosbag reindex` first."
        )
    losses = bag.losses or ["Every message in its files is readable."]
    log.warning("%s is incomplete: %s. %s", path, problem, " ".join(losses))
    return bag


def _choose_topic(topics: dict[str, str], wanted: str, path: Path) -> str:
    named = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    unspecified = wanted == Settings().input_topic
    candidates = named or (likely_topics(topics) if unspecified else [])
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise RecordingError(
            f"{path} has several topics that may be skeletons: {', '.join(candidates)}. "
            "Choose one with --topic."
        )
    listing = ", ".join(f"{topic} ({kind})" for topic, kind in topics.items()) or "no messages"
    missing = "no skeletons" if unspecified else f"nothing on {wanted}"
    raise RecordingError(f"{path} holds {missing}. It has: {listing}. Record your tracker's topic.")


def read_bag(path: Path, context: Context, wanted_topic: str) -> Iterator[Arrival]:
    """Also feeds the bag's TF into `context.transforms`, in the order that it arrived."""
    with ExitStack() as stack:
        bag = _open(path, stack)
        chosen = _choose_topic(bag.topics, wanted_topic, path)
        source = source_for(chosen, bag.topics[chosen])
        origin = f"{chosen} ({bag.topics[chosen]})"
        tf = {t for t, kind in bag.topics.items() if kind in (TF_MESSAGE, "tf/msg/tfMessage")}

        def parse(topic: str, data: bytes) -> object:
            refuse_oversize(len(data))
            try:
                if data.startswith(zstandard.FRAME_HEADER):  # a bare file does not say that it is
                    data = zstandard.ZstdDecompressor().stream_reader(data).read(MAX_MESSAGE_BYTES)
                return bag.deserialize(data, bag.topics[topic])
            except Exception as error:  # as above
                raise InputError(f"A message on {topic} is damaged.") from error

        static = {topic for topic in tf if topic.endswith("tf_static")}
        for topic, received_ns, data in bag.messages({chosen, *tf}):
            try:
                message = parse(topic, data)
                if topic == chosen:
                    yield Arrival(received_ns, source.decode(message, context), origin)
                else:
                    add_transforms(context.transforms, message, static=topic in static)
            except InputError as error:
                if topic == chosen:
                    yield Arrival(received_ns, error, origin)
