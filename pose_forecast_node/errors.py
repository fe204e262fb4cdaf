"""Everything we raise on purpose. Each message names the cause and the fix."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_DISTRIBUTIONS = {"PIL": "pillow", "cv2": "opencv-python-headless", "ruamel": "ruamel.yaml"}
_VENV = "python3 -m venv --system-site-packages ~/venv && . ~/venv/bin/activate && "


class PoseForecastError(Exception):
    """Base of all errors that a user can act on."""


class InputError(PoseForecastError, ValueError):
    """An array, message or option that cannot be used."""


class ModelError(PoseForecastError):
    """A model file that is missing, corrupt or of another kind."""


class BackendError(PoseForecastError):
    """A backend that cannot run on this machine."""


class RecordingError(PoseForecastError):
    """A recording that cannot be read or written."""


@contextmanager
def explaining_missing_extras() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if not (command := _install_command(_DISTRIBUTIONS.get(module, module))):
            raise
        raise PoseForecastError(
            f"This needs {module}, which {sys.executable} does not have. Run: {command}"
        ) from error


def _install_command(missing: str) -> str:
    """One shell command that installs it, and all that setup.py lists with it. Empty if unlisted.

    rosdep has no key for several of our libraries, and colcon installs none.
    """
    from importlib import metadata  # slow to import

    listed = []  # extra, name and requirement
    with suppress(metadata.PackageNotFoundError):
        for line in metadata.requires(__package__) or ():
            requirement, _, marker = line.partition(";")
            extra = re.search(r"extra == ['\"](.*?)['\"]", marker)
            name = re.split(r"[^\w.-]", line)[0].lower()
            listed.append((extra[1], name, requirement) if extra else ("", name, line))
    if not (extras := [extra for extra, name, _ in listed if name == missing]):
        return ""
    in_venv = sys.prefix != sys.base_prefix
    wanted = [line for extra, _, line in listed if extra == min(extras) or not (extra or in_venv)]
    with suppress(metadata.PackageNotFoundError):
        if metadata.version("numpy").startswith("1."):  # ROS's messages were built against it
            wanted.append("numpy<2")
    return f"{'' if in_venv else _VENV}python3 -m pip install {shlex.join(wanted)}"
