"""What a reader is told, and what it gives."""

import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, NamedTuple

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.settings import Settings, about
from pose_forecast_node.skeleton.body import BODY_13, Skeleton

log = logging.getLogger(__name__)

MAX_BYTES = 4 << 30  # of a file, and of what an .npz unpacks to
MIN_FPS, MAX_FPS = 1, 2000


class CommandSettings(Settings, frozen=True, kw_only=True):
    """The node's settings, and the options that say what a file leaves unsaid."""

    fps: Annotated[float | None, about("Frames a second.")] = None
    unit: Annotated[str, about("Unit of length.")] = ""
    up_axis: Annotated[str, about("The axis that points up.")] = ""


class ReadOptions(NamedTuple):
    """The joints that are wanted, and what overrules the file. Empty: as the file or body says."""

    skeleton: Skeleton = BODY_13
    bvh_fps: float | None = None
    bvh_joints: Mapping[str, str] | None = None
    """Our name for a joint: the rig's."""
    layout: str = "model"
    fps: float | None = None
    unit: str = ""
    """m, cm, mm, in or ft."""
    up: str = ""
    """x, y or z, with a minus if that axis points down."""

    def with_settings(self, settings: Settings) -> "ReadOptions":
        options = self._replace(layout=settings.per_source("layout")[0])
        if isinstance(settings, CommandSettings):
            return options._replace(fps=settings.fps, unit=settings.unit, up=settings.up_axis)
        return options


class Take(NamedTuple):
    """Motion at the file's own rate, in its own unit and axes."""

    name: str
    poses: Floats
    """(frames, people, J, 3), NaN where unseen."""
    times: Floats | None = None
    """(frames,) seconds. None: the file does not say."""
    unit: str = ""
    up: str = ""
    """The axis that the format has up by convention, for when the bodies do not show it."""


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """A command may read a file twice."""
    log.warning("%s", message)
