"""The forecasting node."""

from contextlib import ExitStack, closing
from typing import Any

from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.forecasting import Forecasting
from pose_forecast_node.ros.learning import LearningServices
from pose_forecast_node.ros.lifecycle import ManagedNode
from pose_forecast_node.ros.parameters import declare_settings, settings_of
from pose_forecast_node.settings import Settings


class PoseForecastNode(ManagedNode):
    """Builds the pipeline and its topics on configure, and forecasts while active."""

    def __init__(self, **options: Any) -> None:
        super().__init__("pose_forecast", "forecast", **options)
        self._pipeline: Pipeline
        declare_settings(
            self, Settings(), self.in_use, lambda changes: self._pipeline.tune(changes)
        )

    def autostarts(self) -> bool:
        return settings_of(self, Settings()).autostart

    def build(self, stack: ExitStack) -> Forecasting:
        self._pipeline = pipeline = Pipeline(settings_of(self, Settings()))
        stack.enter_context(closing(LearningServices(self, pipeline)))
        return Forecasting(self, pipeline, stack)
