import os

import pytest
from hypothesis import settings

from pose_forecast_node._util.threads import use_one_thread

use_one_thread()
os.environ["ROS_PYTHON_CHECK_FIELDS"] = (
    "1"  # a NumPy scalar in a field is otherwise sent as garbage
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros"))


@pytest.fixture(scope="session")
def forecaster():
    from pose_forecast_node import Forecaster

    return Forecaster.load(backend="cpu")


@pytest.fixture
def command(capsys):
    """Runs `pose-forecast`, and returns its status, output and errors."""
    from pose_forecast_node.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    """A stand-in for CUDA and TensorRT, as (device, module)."""
    from pose_forecast_node.runtime import cuda, engine, runner
    from support.fake_gpu import FakeCuda, FakeTensorRt

    device = FakeCuda()
    trt = FakeTensorRt(device)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cuda, "load_runtime", lambda: device)
    monkeypatch.setattr(engine, "load_tensorrt", lambda: trt)
    monkeypatch.setattr(engine, "build_engine", trt.build)
    monkeypatch.setattr(runner, "_milliseconds", lambda one, _: trt.milliseconds[one.name])
    return device, trt
