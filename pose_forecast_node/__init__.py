"""One-second forecasts of the people around a robot."""

from typing import TYPE_CHECKING

from pose_forecast_node.errors import PoseForecastError

if TYPE_CHECKING:
    from pose_forecast_node.features.encoder import PoseEncoder
    from pose_forecast_node.forecast.forecaster import Forecast, Forecaster

__version__ = "0.2.0"
__all__ = ["Forecast", "Forecaster", "PoseEncoder", "PoseForecastError"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `pose-forecast --help` does not wait for NumPy.
    if name in ("Forecast", "Forecaster"):
        from pose_forecast_node.forecast import forecaster

        return getattr(forecaster, name)
    if name == "PoseEncoder":
        from pose_forecast_node.features import encoder

        return encoder.PoseEncoder
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
