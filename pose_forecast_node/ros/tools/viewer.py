"""Feeds the live view from a node's topics."""

from contextlib import suppress

import numpy as np
from rclpy.node import Node

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.messages.table import Table
from pose_forecast_node.outputs.forecast_cloud import decode
from pose_forecast_node.outputs.separation import FLOAT
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.ros.subscriptions import NEWEST, subscribe_safely, subscribe_tf
from pose_forecast_node.settings import Settings
from pose_forecast_node.viz.live_view import LiveView


def feed_view(view: LiveView, node: Node, topic: str, base_frame: str | None = None) -> None:
    """The arm and its speed scale are on the topics beside `topic`. A base is found in TF."""
    transforms, namespace = TfBuffer(), "".join(topic.rpartition("/")[:2])
    base = base_frame or Settings().base_frame

    def on_forecast(cloud: Message) -> None:
        view.show(forecast := decode(cloud))
        with suppress(InputError):  # most cells have no base
            pose = transforms.lookup(forecast.frame_id, base, forecast.stamp_ns)
            view.show_base(forecast.frame_id, pose)

    def on_cover(spheres: Table) -> None:
        if len(spheres):
            centres = np.array([spheres.column(f"pose.position.{axis}") for axis in "xyz"]).T
            view.show_arm(
                spheres.text("header.frame_id", 0), centres, spheres.column("scale.x") / 2
            )

    subscribe_tf(node, transforms)
    subscribe_safely(node, CLOUD, topic, on_forecast, NEWEST)
    subscribe_safely(node, MARKER_ARRAY, f"{namespace}robot_markers", on_cover, NEWEST)
    subscribe_safely(
        node, FLOAT, f"{namespace}speed_scale", lambda m: view.show_speed_scale(m.data), NEWEST
    )
