"""Getting at ROS: message classes, a context, and an executor."""

import array
import importlib
import importlib.util
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from pose_forecast_node.errors import InputError, PoseForecastError
from pose_forecast_node.messages.common import MessageFactory
from pose_forecast_node.ros.domain import private_domain

try:
    import rclpy
except ImportError as error:
    raise PoseForecastError(
        "This needs ROS 2. Source your ROS installation, or see docs/install.md."
    ) from error
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions


@cache
def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"The message type {name} is not installed. Source the workspace that has {package}."
        ) from error


ROS_FACTORY = MessageFactory(
    message_class,
    lambda kind, /, **fields: message_class(kind)(**fields),
    lambda data: array.array("B", data),
)


def stay_on_loopback() -> None:
    """Keeps this process and its children off the network, and out of any robot's domain."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(private_domain())
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


@contextmanager
def ros_context(arguments: Sequence[str] = ()) -> Iterator[Context]:
    context = Context()
    try:
        rclpy.init(
            args=list(arguments), context=context, signal_handler_options=SignalHandlerOptions.NO
        )
    except RuntimeError as error:
        raise InputError(f"ROS cannot start: {str(error).split(', at ')[0]}") from error
    try:
        yield context
    finally:
        context.try_shutdown()


@contextmanager
def executor_for(node: Node) -> Iterator[Any]:
    """The events executor wakes in a fifth of the time. Humble does not have it."""
    executor: Any
    if importlib.util.find_spec("rclpy.experimental"):
        executor = importlib.import_module("rclpy.experimental").EventsExecutor(
            context=node.context
        )
    else:
        executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    try:
        yield executor
    finally:
        executor.shutdown()
        node.destroy_node()


def stop_on_signals() -> threading.Event:
    """Set by SIGINT or SIGTERM, so that the work in hand finishes first."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def new_node(name: str, context: Context) -> Node:
    """A plain node for one of our commands."""
    return Node(name, context=context, start_parameter_services=False)


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> Any:
    """Keeps running when simulated time is paused."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
