"""The lifecycle node."""

import logging
from contextlib import ExitStack, closing
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from pose_forecast_node.errors import PoseForecastError
from pose_forecast_node.health import Level, Report
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.forecasting import Forecasting
from pose_forecast_node.ros.inputs import wall_timer
from pose_forecast_node.ros.learning import LearningKeeper
from pose_forecast_node.ros.parameters import declare_settings, settings_of

DIAGNOSTICS_PERIOD = 0.5
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class PoseForecastNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("pose_forecast", **options)
        self.failure = ""
        """Why the last configure failed."""
        self._forecasting: Forecasting | None = None
        self._configured = ExitStack()
        self._last_problem = ""
        declare_settings(self, in_use=lambda: self._forecasting is not None)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        wall_timer(self, DIAGNOSTICS_PERIOD, self._publish_diagnostics)

    def start(self) -> bool:
        """Configures and activates, unless a lifecycle manager is to. False if that failed."""
        if not settings_of(self).autostart:
            return True
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            pipeline = Pipeline(settings_of(self))
            self._configured.enter_context(closing(LearningKeeper(self, pipeline)))
            self._forecasting = self._configured.enter_context(closing(Forecasting(self, pipeline)))
        except Exception as error:  # rclpy would swallow it without a word
            self.failure = str(error) if isinstance(error, PoseForecastError) else repr(error)
            self.get_logger().error(self.failure)
            self.on_cleanup(state)
            return FAILURE
        self.failure = ""
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(True)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(False)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._forecasting = None
        self._configured.close()
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_cleanup(state)

    def _set_active(self, active: bool) -> TransitionCallbackReturn:
        if self._forecasting is None:
            return FAILURE
        self._forecasting.active = active
        return SUCCESS

    def _report(self) -> Report:
        if self._forecasting is not None and self._forecasting.active:
            return self._forecasting.report()
        if self.failure:
            return Report(Level.ERROR, self.failure, {})
        return Report(Level.WARN, "Not active, so publishing nothing.", {})

    def _publish_diagnostics(self) -> None:
        level, message, values = self._report()
        status = DiagnosticStatus(
            level=bytes([level]),
            name=f"{self.get_fully_qualified_name().lstrip('/')}: forecast",
            message=message,
            hardware_id=values.get("backend", ""),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        diagnostics = DiagnosticArray(status=[status])
        diagnostics.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(diagnostics)
        # Log each problem once. Its figures may change while it lasts.
        problem = "".join(c for c in message if not c.isdigit())
        if problem != self._last_problem and message != self.failure:
            self._last_problem = problem
            logging.getLogger(__name__).log(logging.WARNING if level else logging.INFO, message)
