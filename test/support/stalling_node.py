"""The node, whose main thread stalls on SIGUSR1 for as long as the file that it then makes exists.

SIGSTOP would freeze DDS's own threads too, and they may then lose best-effort messages.
"""

import signal
import sys
import time
from pathlib import Path

from pose_forecast_node.ros.main import main

flag = Path(sys.argv.pop(1))


def stall(*_):
    flag.touch()
    while flag.exists():
        time.sleep(0.01)


signal.signal(signal.SIGUSR1, stall)
sys.exit(main())
