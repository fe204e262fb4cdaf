"""Finds the optical frame of images. Gazebo stamps them with a frame that has x ahead and z up."""

from collections.abc import Callable
from contextlib import suppress

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.mounting import turned_link
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES

AS_OPTICAL = "_as_optical"  # ends the name of a frame that we add
MAX_ROLL = 0.35  # sine
MAX_FRAMES = 8


def says_optical(frame: str) -> bool:
    """The Azure Kinect driver's two are optical, despite their names."""
    named = "optical" in frame.lower() or frame.endswith(("rgb_camera_link", "depth_camera_link"))
    return named and not frame.endswith(AS_OPTICAL)


def up_in(frame: str, transforms: TfBuffer, stamp_ns: int) -> Floats | None:
    """(3,): the z axis of the frame that people are forecast in, if TF has one above `frame`."""
    with suppress(InputError):
        root = transforms.still_frame(frame)
        if root != frame and not says_optical(root):
            return transforms.lookup(root, frame, stamp_ns)[2, :3]
    return None


def could_be_link(up: Floats) -> bool:
    """Whether a camera that looks along x would be mounted so: not on its side or upside down."""
    return bool(abs(up[1]) < MAX_ROLL and up[2] > -0.2)


class OpticalFrames:
    """Gives the optical frame for each image's frame, and adds it to TF where there is none."""

    def __init__(self, transforms: TfBuffer, announce: Callable[[StampedTransform], None]) -> None:
        """`announce` is told each static link that is added."""
        self._transforms, self._announce = transforms, announce
        self._known: dict[str, tuple[str, str]] = {}

    def of(self, frame: str, stamp_ns: int) -> str:
        if not frame or says_optical(frame):
            return frame
        # A camera on an arm may point anywhere later, so it is judged once for each root.
        root, optical = self._transforms.still_frame(frame), frame + AS_OPTICAL
        if (known := self._known.get(frame)) and known[0] == root:
            return known[1]
        if (up := up_in(frame, self._transforms, stamp_ns)) is None:
            # Under its own name, a node that has heard more of TF would trust the frame's axes.
            return frame if says_optical(root) else optical
        # An optical frame with z up would look at the ceiling.
        if could_be_link(up) and up[2] > 0.2:
            link = turned_link(frame, optical, OPTICAL_AXES)
            self._transforms.add(link, static=True)
            self._announce(link)
        else:
            optical = frame
        if len(self._known) >= MAX_FRAMES:
            self._known.clear()
        self._known[frame] = root, optical
        return optical
