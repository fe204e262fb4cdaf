"""tf2_msgs/TFMessage."""

from pose_forecast_node.frames.transforms import Link, TransformTree
from pose_forecast_node.messages.common import Factory, Message, frame_name, stamp_of

TF_MESSAGE = "tf2_msgs/msg/TFMessage"


def add_transforms(tree: TransformTree, message: Message, *, static: bool) -> None:
    for item in message.transforms:
        at, turn = item.transform.translation, item.transform.rotation
        pose = (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w)
        parent, child = frame_name(item.header.frame_id), frame_name(item.child_frame_id)
        tree.add(Link(parent, child, stamp_of(item.header), pose), static=static)


def encode(factory: Factory, links: list[Link], stamp_ns: int) -> Message:
    def geometry(kind: str, **fields: object) -> Message:
        return factory.type_of(f"geometry_msgs/msg/{kind}")(**fields)

    def transform(link: Link) -> Message:
        at = geometry("Vector3", **dict(zip("xyz", link.pose[:3], strict=True)))
        turn = geometry("Quaternion", **dict(zip("xyzw", link.pose[3:], strict=True)))
        return geometry(
            "TransformStamped",
            header=factory.header(stamp_ns, link.parent),
            child_frame_id=link.child,
            transform=geometry("Transform", translation=at, rotation=turn),
        )

    return factory.type_of(TF_MESSAGE)(transforms=[transform(link) for link in links])
