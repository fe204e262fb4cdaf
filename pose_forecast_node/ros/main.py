"""The `pose_forecast_node` executable."""

import gc
import logging
import sys
from typing import Any

from pose_forecast_node.errors import PoseForecastError
from pose_forecast_node.threads import use_one_thread


class _ToRosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties one severity to each calling line.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def main() -> int:
    use_one_thread()
    try:
        return _run()
    except PoseForecastError as error:
        print(f"pose_forecast_node: {error}", file=sys.stderr)
        return 1


def _run() -> int:
    from pose_forecast_node.ros.environment import executor_for, ros_context, stop_on_signals

    stop = stop_on_signals()
    from pose_forecast_node.ros.node import PoseForecastNode

    with ros_context(sys.argv) as context:
        node = PoseForecastNode(context=context)
        library = logging.getLogger("pose_forecast_node")
        library.setLevel(logging.INFO)
        library.addHandler(_ToRosLog(node.get_logger()))
        library.propagate = False
        with executor_for(node) as executor:
            if not node.start():
                return 1
            gc.freeze()  # a collection that walks every imported module would delay a forecast
            while not stop.is_set():
                executor.spin_once(0.1)
            node.on_shutdown(None)
    return 0


if __name__ == "__main__":
    sys.exit(main())
