"""Runs our launch files: with the real `ros2 launch` if it is installed, or else as this script.

No package registry has ROS's `launch`, so this stands in for the few classes that we use. It starts
the real processes. As in the real one, only an exception gives a status other than 0.
"""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

ROOT, PACKAGE = Path(__file__).parents[2], "pose_forecast_node"


def workspace(prefix):
    """Lays the checkout out as an install. Returns the environment of a shell that sourced it."""
    index = prefix / "share/ament_index/resource_index/packages"
    for folder in (index, prefix / "lib", prefix / "bin"):
        folder.mkdir(parents=True)
    (index / PACKAGE).touch()
    shutil.copytree(ROOT / "launch", prefix / "share" / PACKAGE / "launch")
    (prefix / "lib" / PACKAGE).symlink_to(ROOT / "scripts")
    (prefix / "bin/pose-forecast").symlink_to(ROOT / "scripts/pose-forecast")
    if not find_spec("launch_ros"):
        (prefix / "bin/ros2").write_text(f'#!/bin/sh\nexec python3 "{__file__}" "$@"\n')
        (prefix / "bin/ros2").chmod(0o755)
    first = {
        "PATH": f"{prefix / 'bin'}:{Path(sys.executable).parent}",
        "PYTHONPATH": str(ROOT),
        "AMENT_PREFIX_PATH": str(prefix),
    }
    joined = {k: ":".join(filter(None, [v, os.environ.get(k)])) for k, v in first.items()}
    return os.environ | joined


class Launch:
    """Each action is a function, which is called in the order of the description."""

    def __init__(self, arguments, folder):
        self.launch_configurations, self.is_shutdown = arguments, False
        self._folder, self._remaps, self._running = folder, [], {}

    def install(self):
        classes = SimpleNamespace(
            LaunchContext=Launch,
            LaunchDescription=list,
            DeclareLaunchArgument=self._deferred(self._declare),
            OpaqueFunction=self._deferred(lambda function: self._visit(function(self))),
            GroupAction=self._deferred(self._visit),
            IncludeLaunchDescription=self._deferred(self.include),
            PythonLaunchDescriptionSource=str,
            SetRemap=self._deferred(lambda old, new: self._remaps.append((old, new))),
            ExecuteProcess=self._deferred(self._process),
            Node=self._deferred(self._node),
            ParameterValue=lambda value, value_type: value_type(value),
            ExecutableInPackage=lambda executable, package: SimpleNamespace(
                perform=lambda _: self._executable(package, executable)
            ),
        )
        for name in [
            "launch",
            "launch.actions",
            "launch.launch_description_sources",
            "launch_ros",
            "launch_ros.actions",
            "launch_ros.parameter_descriptions",
            "launch_ros.substitutions",
        ]:
            sys.modules[name] = classes

    def include(self, path):
        self._visit(runpy.run_path(path)["generate_launch_description"]())

    def wait(self):
        while self._running and not self.is_shutdown:
            time.sleep(0.05)
            for process in [process for process in self._running if process.poll() is not None]:
                name, on_exit = self._running.pop(process)
                if on_exit:
                    on_exit(SimpleNamespace(process_name=name, returncode=process.returncode), self)

    def stop(self):
        for process in self._running:
            process.send_signal(signal.SIGINT)
        for process in self._running:
            process.wait(30)

    @staticmethod
    def _deferred(function):
        class Action:
            def __init__(self, *arguments, **options):
                self.execute = lambda: function(*arguments, **options)

        return Action

    @staticmethod
    def _executable(package, name):
        return str(Path(os.environ["AMENT_PREFIX_PATH"].split(":")[0], "lib", package, name))

    def _visit(self, actions):
        for action in actions:
            action.execute()

    def _declare(self, name, description, default_value=None):
        if self.launch_configurations.setdefault(name, default_value) is None:
            raise RuntimeError(f"{name} is required: {description}")

    def _process(self, cmd, name, output, on_exit=None):
        self._running[subprocess.Popen(cmd)] = name, on_exit

    def _node(self, package, executable, name, namespace, parameters, remappings, **options):
        command = [self._executable(package, executable), "--ros-args"]
        for old, new in [("__node", name), ("__ns", namespace), *self._remaps, *remappings]:
            command += ["-r", f"{old}:={new}"]
        for source in parameters:
            if isinstance(source, dict):
                section = {f"{namespace.rstrip('/')}/{name}": {"ros__parameters": source}}
                (source := self._folder / f"{name}.yaml").write_text(json.dumps(section))
            command += ["--params-file", str(source)]
        self._process(command, name, options["output"], options["on_exit"])


if __name__ == "__main__":
    _, verb, package, file, *words = sys.argv
    assert (verb, package) == ("launch", PACKAGE)
    with tempfile.TemporaryDirectory() as folder:
        launch = Launch(dict(word.split(":=", 1) for word in words), Path(folder))
        signal.signal(signal.SIGINT, lambda *_: setattr(launch, "is_shutdown", True))
        launch.install()
        try:
            launch.include(str(ROOT / "launch" / file))
            launch.wait()
        finally:
            launch.stop()
