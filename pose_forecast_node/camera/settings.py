"""The camera node's parameters."""

from typing import Annotated

from msgspec import Struct

from pose_forecast_node.settings import BackendName, PoseModel, about

ANY_CAMERA = "auto"


class CameraSettings(Struct, frozen=True, kw_only=True):
    """The camera node's ROS parameters."""

    serial: Annotated[str, about("Serial number of the RealSense. Empty: the only one.")] = ""
    width: Annotated[int, about("Image width in pixels.", ge=100, le=1920)] = 640
    height: Annotated[int, about("Image height in pixels.", ge=100, le=1080)] = 480
    fps: Annotated[int, about("Frames a second.", ge=5, le=90)] = 30
    recording: Annotated[str, about("A RealSense recording to play in place of a camera.")] = ""
    camera_name: Annotated[
        str, about("Start of the names of the camera's TF frames.", min_length=1)
    ] = "camera"
    color_topic: Annotated[
        str,
        about("A driver's colour images, or auto to find them. Empty: open a RealSense directly."),
    ] = ""
    depth_topic: Annotated[
        str, about("With color_topic: its depth. Empty: the depth beside it.")
    ] = ""
    camera_info_topic: Annotated[
        str, about("With color_topic: its CameraInfo. Empty: camera_info beside it.")
    ] = ""
    pose_model: PoseModel = ""
    backend: BackendName = "auto"
    overlay: Annotated[bool, about("Publish the image, with skeletons and forecasts drawn.")] = (
        False
    )

    @property
    def optical_frame(self) -> str:
        return f"{self.camera_name}_color_optical_frame"
