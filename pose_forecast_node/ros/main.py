"""The executables of the nodes."""

import gc
import importlib
import logging
import sys
from pathlib import Path
from typing import Any

from pose_forecast_node._util.threads import use_one_thread
from pose_forecast_node.errors import PoseForecastError, explaining_missing_extras


class _ToRosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties one severity to each calling line.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def main() -> int:
    return _execute("node", "PoseForecastNode")


def camera() -> int:
    return _execute("camera.node", "CameraNode")


def gate() -> int:
    return _execute("gate", "GateNode")


def _execute(module: str, name: str) -> int:
    use_one_thread()
    try:
        with explaining_missing_extras():
            return _run(module, name)
    except PoseForecastError as error:
        print(f"{Path(sys.argv[0]).stem}: {error}", file=sys.stderr)
        return 1


def _run(module: str, name: str) -> int:
    from pose_forecast_node.ros.environment import executor_for, ros_context, stop_on_signals

    stop = stop_on_signals()  # before the slow imports
    kind = getattr(importlib.import_module(f"pose_forecast_node.ros.{module}"), name)
    with ros_context(sys.argv) as context:
        node = kind(context=context)
        library = logging.getLogger("pose_forecast_node")
        library.setLevel(logging.INFO)
        library.addHandler(_ToRosLog(node.get_logger()))
        library.propagate = False
        with executor_for(node) as executor:
            if not node.start():
                return 1
            gc.freeze()  # a collection that walks every imported module would delay a forecast
            while not stop.is_set():
                node.work(executor)
            node.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
