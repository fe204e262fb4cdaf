"""Everything we raise on purpose. Each message names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRAS = {
    "train": ("torch", "onnx"),
    "plots": ("matplotlib", "PIL", "jinja2"),
    "view": ("viser",),
    "camera": ("cv2", "onnx", "tflite"),
}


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
        if not (
            extras := [f"'.[{name}]'" for name, modules in _EXTRAS.items() if error.name in modules]
        ):
            raise
        fix = f"In the checkout, run: pip install {' or '.join(extras)}"
        raise PoseForecastError(f"This needs {error.name}. {fix}") from error
