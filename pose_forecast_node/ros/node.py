"""The forecasting node."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pose_forecast_node.perception.tracking.roster import NOBODY
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.forecasting import Forecasting
from pose_forecast_node.ros.learning import LearningServices
from pose_forecast_node.ros.lifecycle import ManagedNode
from pose_forecast_node.ros.parameters import declare_settings, settings_of
from pose_forecast_node.ros.presence_file import PresenceFile, read_roster
from pose_forecast_node.settings import Settings


class PoseForecastNode(ManagedNode):
    """Builds the pipeline and its topics on configure, and forecasts while active."""

    def __init__(self, **options: Any) -> None:
        super().__init__("pose_forecast", "forecast", **options)
        self._pipeline: Pipeline
        self._roster = NOBODY
        """Who was present at the last cleanup."""
        declare_settings(
            self, Settings(), self.in_use, lambda changes: self._pipeline.tune(changes)
        )

    def autostarts(self) -> bool:
        return settings_of(self, Settings()).autostart

    def build(self, stack: ExitStack) -> Forecasting:
        self._pipeline = pipeline = Pipeline(settings_of(self, Settings()))
        stack.enter_context(closing(LearningServices(self, pipeline)))
        return Forecasting(self, pipeline, stack, self._keep_people(pipeline, stack))

    def _keep_people(self, pipeline: Pipeline, stack: ExitStack) -> PresenceFile | None:
        """Takes over the people of the last configuration or process, and hands ours on."""
        people, name = pipeline.people, pipeline.settings.presence_file
        path = Path(name).expanduser() if name else None
        stored = read_roster(path) if path else NOBODY
        roster = stored if stored.fault or self._roster.is_empty else self._roster
        if not roster.is_empty:
            people.inherit(roster, pipeline.transforms)
        stack.callback(lambda: setattr(self, "_roster", people.roster()))
        if path is None:
            return None
        return stack.enter_context(closing(PresenceFile(self, path, people.roster)))
