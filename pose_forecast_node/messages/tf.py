"""tf2_msgs/TFMessage."""

from collections.abc import Iterator

from pose_forecast_node.messages.common import Message, MessageFactory, frame_name, stamp_of
from pose_forecast_node.observation import StampedTransform

TF_MESSAGE = "tf2_msgs/msg/TFMessage"


def decode(message: Message) -> Iterator[StampedTransform]:
    for item in message.transforms:
        at, turn = item.transform.translation, item.transform.rotation
        pose = (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w)
        parent, child = frame_name(item.header.frame_id), frame_name(item.child_frame_id)
        yield StampedTransform(parent, child, stamp_of(item.header), pose)


def encode(factory: MessageFactory, links: list[StampedTransform], stamp_ns: int) -> Message:
    def geometry(kind: str, **fields: object) -> Message:
        return factory.make(f"geometry_msgs/msg/{kind}", **fields)

    def transform(link: StampedTransform) -> Message:
        at = geometry("Vector3", **dict(zip("xyz", link.pose[:3], strict=True)))
        turn = geometry("Quaternion", **dict(zip("xyzw", link.pose[3:], strict=True)))
        return geometry(
            "TransformStamped",
            header=factory.header(stamp_ns, link.parent),
            child_frame_id=link.child,
            transform=geometry("Transform", translation=at, rotation=turn),
        )

    return factory.type_of(TF_MESSAGE)(transforms=[transform(link) for link in links])
