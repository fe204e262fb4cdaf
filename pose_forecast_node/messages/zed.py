"""Stereolabs' ObjectsStamped, with its keypoints as the flat array that `wire` reads."""

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import DecodeContext, Message, frame_name, stamp_of
from pose_forecast_node.observation import Observation, refuse_crowd
from pose_forecast_node.skeleton.layouts import named_layout

LAYOUTS = {0: "zed_18", 1: "zed_34", 2: "zed_38"}
# In the two later states the camera has lost sight of the person, and repeats a guess.
TRACKING_OFF, TRACKING_OK = 0, 1


def decode(message: Message, context: DecodeContext) -> Observation:
    bodies = [
        body
        for body in message.objects
        if body.tracking_state in (TRACKING_OFF, TRACKING_OK)
        and (body.skeleton_available or body.label.lower().startswith(("person", "body")))
    ]
    refuse_crowd(len(bodies))
    poses = context.unseen(len(bodies))
    for pose, body in zip(poses, bodies, strict=True):
        if not body.skeleton_available:
            continue
        if body.body_format not in LAYOUTS:
            raise InputError("The ZED's body_format is unknown. Use BODY_18, BODY_34 or BODY_38.")
        layout = named_layout(LAYOUTS[body.body_format], context.skeleton)
        pose[:] = layout.pick(body.skeleton_3d.keypoints.reshape(-1, 3))
    labels = tuple(int(b.label_id) if b.tracking_state == TRACKING_OK else None for b in bodies)
    return Observation(stamp_of(message.header), frame_name(message.header.frame_id), poses, labels)
