"""ROS 1 and ROS 2 bags as a stream of observations."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import zstandard
from rosbags.highlevel import AnyReader

from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.messages.codecs import (
    hinted_topics,
    likely_topics,
    refuse_oversize,
    size_limit,
)
from pose_forecast_node.messages.common import Message, SideInput
from pose_forecast_node.messages.images import Role, rgbd_topics
from pose_forecast_node.messages.tf import TF_MESSAGE
from pose_forecast_node.messages.wire import Reader
from pose_forecast_node.observation import Observation, ReceivedMessage
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.recordings.bag.salvage import (
    SalvagedBag,
    UriPath,
    needs_salvage,
    storage_files,
)
from pose_forecast_node.recordings.bag.typestore import bag_reader, known_types
from pose_forecast_node.settings import DEFAULT_TOPIC
from pose_forecast_node.skeleton.layouts import named_layout

log = logging.getLogger(__name__)


class IntactBag:
    """A bag that rosbags can open."""

    def __init__(self, reader: AnyReader, path: Path) -> None:
        self._reader, self._path = reader, path
        self.topics = {c.topic: c.msgtype for c in reader.connections if c.msgcount}

    def reader(self, message_type: str) -> Reader:
        definitions = self._reader.typestore.fielddefs
        return bag_reader(definitions, message_type, ros1=not self._reader.is2)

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
    problem = "it was not closed"
    if not any(map(needs_salvage, storage_files(path))):
        try:
            reader = stack.enter_context(
                AnyReader([UriPath(path)], default_typestore=known_types())
            )
            return IntactBag(reader, path)
        except Exception as error:  # as above
            problem = str(error).rstrip(".")
    bag = SalvagedBag(path)
    if not bag.topics:
        raise RecordingError(
            f"Cannot read {path} as a bag: {problem}. Give a bag's folder, or an .mcap, .db3, "
            ".bag, .npz, .csv, .trc, .c3d or .bvh file. "
            "For a killed ROS 1 bag, run `rosbag reindex` first."
        )
    losses = bag.losses or ["Every message in its files is readable."]
    log.warning("%s is incomplete: %s. %s", path, problem, " ".join(losses))
    return bag


def _choose_topic(topics: dict[str, str], wanted: str, path: Path) -> str:
    unspecified = wanted == DEFAULT_TOPIC
    named = [topic for topic in topics if topic.strip("/") == wanted.strip("/")]
    candidates = named or (likely_topics(topics) if unspecified else [])
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise RecordingError(
            f"{path} has several topics that may be skeletons: {', '.join(candidates)}. "
            "Choose with --topic: one, or several separated by commas."
        )
    listing = ", ".join(f"{topic} ({kind})" for topic, kind in topics.items()) or "no messages"
    missing = "no skeletons" if unspecified else f"nothing on {wanted}"
    raise RecordingError(
        f"{path} holds {missing}. It has: {listing}. Record your tracker's topic, "
        "or one camera's colour, depth and CameraInfo."
    )


Decoder = Callable[[str, Message], Observation | None]
"""Takes a topic and its message. None: more messages are needed for an observation."""


def _image_decoder(topics: dict[Role, str], source: Rig) -> Decoder:
    from pose_forecast_node.camera.checks import SetupCheck  # needs the 'camera' extra
    from pose_forecast_node.camera.coarse_depth import coarse_depth
    from pose_forecast_node.camera.skeletons import detect_people, load_detector
    from pose_forecast_node.camera.topics import FramePairer

    detector = load_detector(source.settings.pose_model, source.settings.backend)
    roles = {topic: role for role, topic in topics.items()}
    pairer, check = FramePairer(topics, source.transforms), SetupCheck(source.transforms)
    layout = named_layout("body_13", source.skeleton)

    def decode(topic: str, message: Message) -> Observation | None:
        if (frame := pairer.add(roles[topic], message)) is None:
            return None
        seen = detect_people(detector, frame).observation
        check.verify(seen)
        return replace(seen, poses=layout.pick(seen.poses), depth=coarse_depth(frame))

    return decode


def _input_of(
    topics: dict[str, str], rig: Rig, index: int, path: Path
) -> tuple[list[str], Decoder, list[SideInput]]:
    """One source's topics, what decodes them, and what else that wants to hear."""
    source = rig.sources[index]
    named = source.topic != DEFAULT_TOPIC
    images = rgbd_topics(topics, source.topic if named else "")
    if images and (named or not hinted_topics(topics)):
        return list(images.values()), _image_decoder(images, rig), []
    chosen = _choose_topic(topics, source.topic, path)
    decode, side = (
        source.decoder(chosen, topics[chosen]),
        source.side_inputs(chosen, topics[chosen]),
    )
    return [chosen], lambda _, message: decode(message), side


def _side_inputs(
    topics: dict[str, str], wanted: Iterable[SideInput], source: Rig
) -> dict[str, list[Callable[[Message], None]]]:
    takers: dict[str, list[Callable[[Message], None]]] = {}
    for name, kind in topics.items():
        if kind in (TF_MESSAGE, "tf/msg/tfMessage"):
            static = name.endswith("tf_static")
            takers[name] = [partial(source.transforms.add_message, static=static)]
    for side in wanted:
        for name, kind in topics.items():
            # A relative name is found in any namespace, since we do not know the node's.
            named = name == side.topic or f"/{name}".endswith(f"/{side.topic}")
            if named and kind == side.message_type:
                takers.setdefault(name, []).append(side.take)
    return takers


def read_bag(
    path: Path, source: Rig, advance: Callable[[int], None], wanted: Sequence[SideInput]
) -> Iterator[ReceivedMessage]:
    """Also gives the source the bag's TF. `advance` is told each message's time beforehand."""
    with ExitStack() as stack:
        bag = _open(path, stack)
        inputs: dict[str, tuple[Decoder, str, int]] = {}
        for index in range(len(source.sources)):
            topics, decode, more = _input_of(bag.topics, source, index, path)
            inputs |= dict.fromkeys(
                topics, (decode, f"{topics[0]} ({bag.topics[topics[0]]})", index)
            )
            wanted = [*wanted, *more]
        side, reader_for = _side_inputs(bag.topics, wanted, source), cache(bag.reader)
        for topic, received_ns, data in bag.messages({*inputs, *side}):
            advance(received_ns)
            content: Observation | InputError | None
            try:
                message = _parse(reader_for, topic, bag.topics[topic], data)
                for take in side.get(topic, ()):
                    take(message)
                content = inputs[topic][0](topic, message) if topic in inputs else None
            except InputError as error:
                content = error
            if topic in inputs and content is not None:
                yield ReceivedMessage(received_ns, content, *inputs[topic][1:])


def _parse(reader_for: Callable[[str], Reader], topic: str, kind: str, data: bytes) -> Message:
    refuse_oversize(len(data), kind)
    try:
        if data.startswith(zstandard.FRAME_HEADER):  # a bare file does not say that it is
            data = zstandard.ZstdDecompressor().stream_reader(data).read(size_limit(kind))
        return reader_for(kind)(data)
    except Exception as error:  # as above
        raise InputError(f"A message on {topic} is damaged.") from error
