"""The lifecycle node."""

from contextlib import ExitStack, closing
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from pose_forecast_node.diagnostics.health import Level, Status
from pose_forecast_node.errors import PoseForecastError
from pose_forecast_node.outputs.diagnostics import Diagnostics
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.forecasting import Forecasting
from pose_forecast_node.ros.learning import LearningServices
from pose_forecast_node.ros.parameters import declare_settings, settings_of
from pose_forecast_node.ros.transport import NodeTransport
from pose_forecast_node.settings import Settings

IN_USE = "Parameters are read on configure. Deactivate and clean up the node first."
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PoseForecastNode(LifecycleNode):
    """Builds the pipeline and its topics on configure, and forecasts while active."""

    def __init__(self, **options: Any) -> None:
        super().__init__("pose_forecast", **options)
        self.failure = ""
        """Why the last configure failed."""
        self._forecasting: Forecasting | None = None
        self._configured = ExitStack()
        declare_settings(self, Settings(), lambda: IN_USE if self._forecasting else "")
        Diagnostics(NodeTransport(self), "forecast", self._status)

    def start(self) -> bool:
        """Configures and activates, unless a lifecycle manager is to. False if that failed."""
        if not settings_of(self, Settings()).autostart:
            return True
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def work(self, executor: Any) -> None:
        executor.spin_once(0.1)

    def close(self) -> None:
        self._forecasting = None
        self._configured.close()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            pipeline = Pipeline(settings_of(self, Settings()))
            self._configured.enter_context(closing(LearningServices(self, pipeline)))
            self._forecasting = Forecasting(self, pipeline, self._configured)
        except Exception as error:  # rclpy would swallow it without a word
            self.failure = str(error) if isinstance(error, PoseForecastError) else repr(error)
            self.get_logger().error(self.failure)
            self.close()
            return FAILURE
        self.failure = ""
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(True)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(False)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_cleanup(state)

    def _set_active(self, active: bool) -> TransitionCallbackReturn:
        if self._forecasting is None:
            return FAILURE
        self._forecasting.set_active(active)
        return SUCCESS

    def _status(self) -> Status:
        if self._forecasting and (status := self._forecasting.status()):
            return status
        if self.failure:
            return Status(Level.ERROR, self.failure, {})
        return Status(Level.WARN, "Not active, so publishing nothing.", {})
