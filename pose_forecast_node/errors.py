"""Everything we raise on purpose. Each message names the cause and the fix."""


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
