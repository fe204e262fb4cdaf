"""Another driver's image topics, as a source of frames like a RealSense."""

from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.camera.settings import ANY_CAMERA, CameraSettings
from pose_forecast_node.camera.topics import FramePairer
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.images import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    Role,
    color_topics,
    named_image,
    rgbd_topics,
)
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.ros.camera.dds import ADVICE
from pose_forecast_node.ros.environment import wall_timer
from pose_forecast_node.ros.subscriptions import check_topic_name, subscribe_safely

LOOK_EVERY = 0.5  # seconds
SETTLING_LOOKS = 4  # DDS finds a driver's topics one by one
QUEUE = 2  # so that colour and depth still find each other when one is a frame ahead
RECENT = 400  # messages
LOSSY = 0.9  # images for each CameraInfo, which is small enough always to arrive


class _Offer(NamedTuple):
    """A topic, and what all its publishers promise."""

    topic: str
    kind: str
    reliable: bool
    latched: bool


class ImageTopics:
    """Follows a driver's topics and their QoS as they come and go, and gives `RgbdFrame`s."""

    up = None  # the driver's TF, or the people, say which way that is

    def __init__(
        self,
        node: Node,
        settings: CameraSettings,
        transforms: TfBuffer,
        announce: Callable[[StampedTransform], None],
    ) -> None:
        def resolved(parameter: str) -> str:
            if topic := getattr(settings, parameter):
                check_topic_name(parameter, topic)
            return str(topic and node.resolve_topic_name(topic))

        self._node = node
        self._new_pairer = partial(FramePairer, transforms=transforms, announce=announce)
        self._color = "" if settings.color_topic == ANY_CAMERA else resolved("color_topic")
        self._depth, self._info = resolved("depth_topic"), resolved("camera_info_topic")
        self._offers: dict[Role, _Offer] = {}
        self._subscriptions: list[Any] = []
        self._recent: deque[Role] = deque(maxlen=RECENT)
        self._latest: RgbdFrame | InputError | None = None
        self._outcome: RgbdFrame | InputError | None = None
        """The latest since the graph was last looked at."""
        self._looks, self.name = 0, "the camera"
        wall_timer(node, LOOK_EVERY, self._follow_driver)

    @property
    def warnings(self) -> list[str]:
        color, depth, infos = itemgetter("color", "depth", "info")(Counter(self._recent))
        if infos < 50 or min(color, depth) > LOSSY * infos:
            return []
        return [
            f"Fewer images arrive than CameraInfo messages, so DDS may be losing them. {ADVICE}"
        ]

    def read(self, now_ns: Callable[[], int]) -> RgbdFrame | None:
        latest, self._latest = self._latest, None
        if isinstance(latest, InputError):
            raise latest
        return latest

    def close(self) -> None:
        """The subscriptions go with the node."""

    def _follow_driver(self) -> None:
        outcome, self._outcome = self._outcome, None
        self._looks += 1
        if isinstance(outcome, RgbdFrame) and self._looks > SETTLING_LOOKS:
            return  # reading the graph would delay a frame
        if outcome is None:
            self._latest = InputError(f"No frames are arriving from {self.name}.")
        try:
            offers = self._choose()
        except InputError as error:
            self._latest, offers = error, {}
        if offers == self._offers:
            return
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        topics = {role: offer.topic for role, offer in offers.items()}
        self._offers, pairer = offers, self._new_pairer(topics)
        self._subscriptions = [self._subscribe(pairer, *item) for item in offers.items()]
        self._recent.clear()
        self._looks = 0
        self.name = f"{topics['color']} and {topics['depth']}" if topics else "the camera"

    def _choose(self) -> dict[Role, _Offer]:
        offers = {
            topic: offer
            for topic, kinds in self._node.get_topic_names_and_types()
            if kinds[0] in (IMAGE, COMPRESSED_IMAGE, CAMERA_INFO)
            and (offer := self._offer(topic, kinds[0]))
        }
        published = {topic: offer.kind for topic, offer in offers.items()}
        if not self._color and (cameras := color_topics(published)):
            if len(cameras) > 1:
                raise InputError(f"Set color_topic to one camera's: {', '.join(cameras)}.")
            (self._color,) = cameras  # for good: another camera is no stand-in for this one
        if not (topics := rgbd_topics(published, self._color, self._depth)):
            missing = self._color or "colour with depth"
            if named_image(published, self._color, "/compressed"):
                missing = self._depth or f"depth beside {self._color}"
            raise InputError(
                f"Nothing publishes {missing}. Start the driver, or set color_topic and "
                "depth_topic."
            )
        if self._info:
            topics["info"] = self._info
        return {role: offers[topic] for role, topic in topics.items() if topic in offers}

    def _offer(self, topic: str, kind: str) -> _Offer | None:
        profiles = [end.qos_profile for end in self._node.get_publishers_info_by_topic(topic)]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles)
        # A calibration may be sent only once, but an old image is of no use.
        return _Offer(topic, kind, reliable, latched and kind == CAMERA_INFO) if profiles else None

    def _subscribe(self, pairer: FramePairer, role: Role, offer: _Offer) -> Any:
        def on_message(message: Message) -> None:
            self._recent.append(role)
            try:
                self._latest = pairer.add(role, message) or self._latest
            except InputError as error:
                self._latest = error
            self._outcome = self._latest or self._outcome

        # An image is sent in many pieces. Only a reliable subscriber asks again for a lost one.
        qos = QoSProfile(depth=QUEUE)
        if not offer.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if offer.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return subscribe_safely(self._node, offer.kind, offer.topic, on_message, qos)
