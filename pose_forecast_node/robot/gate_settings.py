"""The velocity gate's parameters."""

from typing import Annotated

from msgspec import Struct

from pose_forecast_node.robot.model import BASE_RADIUS
from pose_forecast_node.settings import about


class GateSettings(Struct, frozen=True, kw_only=True):
    """The velocity gate's ROS parameters. Metres and seconds."""

    cmd_vel_in_topic: Annotated[str, about("The commands to check.", min_length=1)] = "cmd_vel"
    cmd_vel_out_topic: Annotated[str, about("The commands, slowed.", min_length=1)] = (
        "cmd_vel_gated"
    )
    enable_stamped_cmd_vel: Annotated[bool, about("TwistStamped in place of Twist.")] = False
    footprints_topic: Annotated[str, about("From the forecasting node.", min_length=1)] = (
        "pose_forecast/footprints"
    )
    base_frame: Annotated[str, about("The frame of the commands.", min_length=1)] = "base_link"
    robot_radius: Annotated[
        float, about("Metres around base_frame that hold the whole robot.", gt=0, le=5)
    ] = BASE_RADIUS
    deceleration: Annotated[
        float, about("Braking in m/s² that the robot can always manage.", ge=0.1, le=20)
    ] = 1.0
    reaction_time: Annotated[
        float, about("Seconds from one check until the next one acts on the wheels.", ge=0, le=2)
    ] = 0.2
    unseen_speed: Annotated[
        float, about("Top speed in m/s toward where someone out of sight may be.", ge=0, le=3)
    ] = 0.3
    footprints_timeout: Annotated[
        float, about("Seconds without footprints before the robot is stopped.", gt=0, le=1)
    ] = 0.3
    autostart: Annotated[
        bool, about("Configure and activate at once. False: wait for a lifecycle manager.")
    ] = True
