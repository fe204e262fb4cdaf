"""Commands as a user types them, in a terminal that has sourced the workspace."""

import signal
import subprocess
from contextlib import contextmanager

from support.ros2_launch import ROOT, workspace


class Shell:
    def __init__(self, folder):
        self.folder, self.env = folder, workspace(folder / "install")
        (folder / "examples").symlink_to(ROOT / "examples")

    @contextmanager
    def running(self, command):
        """Its output is kept in `process.log`. It is ended by Ctrl-C."""
        log = self.folder / f"{len(list(self.folder.glob('*.log')))}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["bash", "-c", f"exec {command}"],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # A test run in the background inherits SIGINT as ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.log = log
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
            print(log.read_text())

    def run(self, command):
        """Its status and output."""
        with self.running(command) as process:
            return process.wait(120), process.log.read_text()
