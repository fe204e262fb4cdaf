import gc
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from cuda.bindings import runtime
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

from pose_forecast_node import Forecaster
from pose_forecast_node.camera.keypoints import ImageNetwork
from pose_forecast_node.errors import BackendError
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.runtime import cuda, engine, runner
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.gpu import engine_shape
from pose_forecast_node.runtime.model_file import ModelFile, read_model_file
from pose_forecast_node.simulation.people import crowd

HISTORY = crowd(11, 2)[-10:]


def test_tensorrt_really_builds_the_shipped_model():
    model = read_model_file(SHIPPED_MODEL)
    plan = engine.build_engine(engine.load_tensorrt(), model, engine_shape(CpuBackend(model).ports))
    assert len(plan) > 0.4 * SHIPPED_MODEL.stat().st_size  # the weights are in it


def test_the_graph_is_old_enough_for_tensorrt_8_5():
    model = onnx.load(SHIPPED_MODEL)
    assert [opset.version for opset in model.opset_import] == [13]
    assert not {"LayerNormalization", "Einsum", "If", "Loop"} & {
        n.op_type for n in model.graph.node
    }


def test_auto_takes_a_gpu_that_works_and_replays_its_graph(gpu, forecaster):
    device, _ = gpu
    on_gpu = Forecaster.load()
    assert (on_gpu.backend, "Test GPU" in on_gpu.backend_reason) == ("tensorrt", True)
    blocks, launches = len(device.memory), device.launches
    first = on_gpu.predict(HISTORY)
    on_gpu.predict(HISTORY[:, :2] + 1)  # must not write over the first
    assert np.allclose(first.positions, forecaster.predict(HISTORY).positions, atol=1e-5)
    assert (len(device.memory), device.launches) == (blocks, launches + 3)
    del on_gpu
    gc.collect()
    assert not device.memory


def test_the_engine_is_cached_by_gpu_and_version(gpu):
    device, trt = gpu
    for builds, change in [(1, {}), (1, {}), (2, {"name": b"Other"}), (3, {"__version__": "11.0"})]:
        vars(device if "name" in change else trt).update(change)
        assert Forecaster.load().backend == "tensorrt"
        assert trt.builds == builds


def test_a_corrupt_or_stale_engine_is_built_again(gpu, tmp_path):
    _, trt = gpu
    Forecaster.load()
    (file,) = tmp_path.glob("*/*.engine")
    file.write_bytes(file.read_bytes()[1:])
    assert (Forecaster.load().backend, trt.builds) == ("tensorrt", 2)
    trt.accepts = b"after a driver upgrade"
    assert (Forecaster.load().backend, trt.builds) == ("tensorrt", 3)


def test_an_unwritable_cache_costs_only_time(gpu, tmp_path):
    (tmp_path / "pose_forecast_node").touch()
    assert Forecaster.load().backend == "tensorrt"


@pytest.mark.parametrize("error", [0.005, np.nan])
def test_an_engine_that_disagrees_with_the_cpu_is_not_trusted(gpu, error):
    gpu[1].error = error
    chosen = Forecaster.load()
    assert (chosen.backend, "differs from the CPU" in chosen.backend_reason) == ("cpu", True)
    with pytest.raises(BackendError, match="tensorrt backend cannot run: its output differs"):
        Forecaster.load(backend="tensorrt")
    assert gpu[1].builds == 1  # building it again would take minutes and change nothing


def test_auto_takes_the_faster_backend_unless_one_is_named(gpu):
    gpu[1].milliseconds["tensorrt"] = 0.9
    chosen = Forecaster.load()
    assert chosen.backend == "cpu"
    assert "takes 0.90 ms, and the CPU 0.50 ms" in chosen.backend_reason
    assert Forecaster.load(backend="tensorrt").backend == "tensorrt"


def test_tensorrt_rtx_is_given_its_memory(gpu):
    gpu[1].BuilderFlag = SimpleNamespace(REQUIRE_USER_ALLOCATION=1)
    assert Forecaster.load(backend="tensorrt").backend == "tensorrt"


def test_a_real_engine_is_built_to_be_given_its_memory(monkeypatch):
    trt, flags = engine.load_tensorrt(), []

    def build(_, network, config):
        flags.append(config.get_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION))
        return b""

    monkeypatch.setattr(trt.Builder, "build_serialized_network", build)
    model = read_model_file(SHIPPED_MODEL)
    engine.build_engine(trt, model, engine_shape(CpuBackend(model).ports))
    assert flags == [True]


def test_without_stream_capture_the_work_is_enqueued_each_time(gpu, forecaster):
    gpu[0].captures = False
    on_gpu = Forecaster.load(backend="tensorrt")
    expected = forecaster.predict(HISTORY).positions
    assert np.allclose(on_gpu.predict(HISTORY).positions, expected, atol=1e-5)
    assert (on_gpu.backend, gpu[0].launches) == ("tensorrt", 0)


def test_tensorrts_own_reason_reaches_the_user(gpu):
    def refuse(plan):
        gpu[1].logger.log(1, "This GPU is not supported.")

    gpu[1].deserialize_cuda_engine = refuse
    assert Forecaster.load().backend_reason.endswith("(sm_87): This GPU is not supported")


def test_an_image_model_of_any_size_builds_and_has_a_tolerance_of_its_own(monkeypatch):
    image = make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, "height", "width"])
    out = make_tensor_value_info("out", onnx.TensorProto.FLOAT, None)
    graph = make_graph([make_node("Relu", ["image"], ["out"])], "any", [image], [out])
    proto = make_model(graph, opset_imports=[make_opsetid("", 13)], ir_version=7)
    model, errors = ModelFile.of(Path("any.onnx"), proto.SerializeToString()), [0.2, 0.02]

    def start(model, ports):
        assert engine.build_engine(engine.load_tensorrt(), model, engine_shape(ports))
        error = errors.pop()
        return SimpleNamespace(name="tensorrt", detail="", run=lambda batch: [batch + error])

    monkeypatch.setattr(runner, "start_tensorrt", start)
    assert ImageNetwork(model, "tensorrt").height == 640
    with pytest.raises(BackendError, match="differs from the CPU"):
        ImageNetwork(model, "tensorrt")


def test_a_gpu_fault_in_mid_run_falls_back_to_the_cpu(gpu, forecaster):
    on_gpu = Forecaster.load()
    gpu[0].broken = True
    assert np.array_equal(on_gpu.predict(HISTORY).positions, forecaster.predict(HISTORY).positions)
    assert (on_gpu.backend, "cudaErrorLaunchFailure" in on_gpu.backend_reason) == ("cpu", True)


def test_a_failure_of_the_real_bindings_is_named():
    with pytest.raises(BackendError, match="cudaGetDeviceProperties failed with cudaError"):
        cuda._call(runtime, "cudaGetDeviceProperties", 99)


def test_with_no_gpu_auto_says_why():
    script = "import pose_forecast_node as p; print(p.Forecaster.load().backend_reason)"
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    reason = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert reason.startswith("TensorRT is not usable")
    assert "cuda" in reason.lower()
