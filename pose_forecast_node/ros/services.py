"""Calling other nodes' services, without ever waiting for them."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message


class ServiceClient:
    """The `Client` of a live node."""

    def __init__(self, node: Node, name: str, service_type: str) -> None:
        package, _, kind = service_type.split("/")
        try:
            self._type = getattr(importlib.import_module(f"{package}.srv"), kind)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The service type {service_type} is not installed. "
                f"Source the workspace that has {package}."
            ) from error
        self.client = node.create_client(self._type, name)
        self._pending: Any = None

    def ready(self) -> bool:
        return bool(self.client.service_is_ready())

    def call(
        self, fields: Mapping[str, object], answered: Callable[[Message], None] = lambda _: None
    ) -> bool:
        if not self.ready():
            return False
        if self._pending is not None:  # or a server that never answers would fill our memory
            self.client.remove_pending_request(self._pending)
        self._pending = self.client.call_async(self._type.Request(**fields))
        self._pending.add_done_callback(
            lambda done: None if done.cancelled() else answered(done.result())
        )
        return True
