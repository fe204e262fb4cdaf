"""tf2_msgs/TFMessage."""

from pose_forecast_node.frames.transforms import Link, TransformTree
from pose_forecast_node.messages.common import Message, frame_name, stamp_of

TF_MESSAGE = "tf2_msgs/msg/TFMessage"


def add_transforms(tree: TransformTree, message: Message, *, static: bool) -> None:
    for item in message.transforms:
        at, turn = item.transform.translation, item.transform.rotation
        pose = (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w)
        parent, child = frame_name(item.header.frame_id), frame_name(item.child_frame_id)
        tree.add(Link(parent, child, stamp_of(item.header), pose), static=static)
