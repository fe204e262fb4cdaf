"""What our lifecycle nodes share."""

from contextlib import ExitStack
from typing import Any, Protocol

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from pose_forecast_node.diagnostics.health import Level, Status
from pose_forecast_node.errors import PoseForecastError
from pose_forecast_node.outputs.diagnostics import Diagnostics
from pose_forecast_node.ros.bond import Bond
from pose_forecast_node.ros.transport import NodeTransport

IN_USE = "Parameters are read on configure. Deactivate and clean up the node first."
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class Job(Protocol):
    """The topics of a configured node."""

    def set_active(self, active: bool) -> None: ...

    def status(self) -> Status | None:
        """None while inactive."""


class ManagedNode(LifecycleNode):  # type: ignore[misc]  # rclpy is untyped
    """Builds its job on configure, runs it while active, and reports on /diagnostics."""

    def __init__(self, name: str, subject: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.failure = ""
        """Why the last configure failed."""
        self._job: Job | None = None
        self._bond: Bond | None = None
        self._configured = ExitStack()
        Diagnostics(NodeTransport(self), subject, self._status)

    def build(self, stack: ExitStack) -> Job:
        """All that it creates is destroyed when `stack` is closed."""
        raise NotImplementedError

    def autostarts(self) -> bool:
        raise NotImplementedError

    def in_use(self) -> str:
        """Why parameters cannot change now, if so."""
        return IN_USE if self._job else ""

    def start(self) -> bool:
        """Configures and activates, unless a lifecycle manager is to. False if that failed."""
        if not self.autostarts():
            return True
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def work(self, executor: Any) -> None:
        executor.spin_once(0.1)

    def close(self) -> None:
        if self._bond:
            self._bond.set_active(False)
        self._job = self._bond = None
        self._configured.close()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._job = self.build(self._configured)
            if not self.autostarts():
                self._bond = Bond(self._configured.enter_context(NodeTransport(self)))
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
        if self._job is None:
            return FAILURE
        self._job.set_active(active)
        if self._bond:
            self._bond.set_active(active)
        return SUCCESS

    def _status(self) -> Status:
        if self._job and (status := self._job.status()):
            return status
        if self.failure:
            return Status(Level.ERROR, self.failure, {})
        return Status(Level.WARN, "Not active, so publishing nothing.", {})
