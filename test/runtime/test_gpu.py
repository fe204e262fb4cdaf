import gc
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from cuda.bindings import runtime

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import BackendError
from pose_forecast_node.evaluation.synthetic import crowd
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.runtime import cuda, engine
from pose_forecast_node.runtime.gpu import BATCH
from pose_forecast_node.runtime.model_file import read_model_file

HISTORY = crowd(11, 2)[-10:]


def test_tensorrt_really_builds_the_shipped_model():
    plan = engine.build_engine(
        engine.load_tensorrt(), read_model_file(SHIPPED_MODEL), (BATCH, 10, 2, 13, 3)
    )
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
def test_an_engine_that_disagrees_with_the_cpu_is_not_trusted(gpu, tmp_path, error):
    gpu[1].error = error
    chosen = Forecaster.load()
    assert (chosen.backend, "differs from the CPU" in chosen.backend_reason) == ("cpu", True)
    with pytest.raises(BackendError, match="tensorrt backend cannot run: its output differs"):
        Forecaster.load(backend="tensorrt")
    assert not list(tmp_path.glob("*/*.engine"))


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
