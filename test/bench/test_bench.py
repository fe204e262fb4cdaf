import json

import numpy as np
import onnx
import pytest
import torch
from half_precision import in_half_precision
from torch.utils._python_dispatch import TorchDispatchMode

from pose_forecast_node.bench.scenes import TRACKERS
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.observation import Observation
from pose_forecast_node.runtime import engine
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.simulation.people import crowd
from pose_forecast_node.training.export import read_network
from support import messages as m

QUICK = ("--seconds", "0.01", "--bag-minutes", "0.04")
HISTORY = crowd(2, 2)[None, -10:].astype("f4")
MEASURED = np.pad(HISTORY, [(0, 0)] * 4 + [(0, 1)])  # as the graph takes it


def test_the_api_and_the_commands_are_timed(command, tmp_path):
    np.savez(tmp_path / "own.npz", crowd(2, 2))
    parts = ("--only", "api", "--only", "commands")
    rows = json.loads(command("bench", tmp_path / "own.npz", *parts, *QUICK, "--json")[1])[
        "timings"
    ]
    paper, ours = rows["paper's network, eager torch"], rows["Forecaster.predict, 2 people"]
    assert ours["times_faster"] == round(paper["p50_ms"] / ours["p50_ms"], 1)
    assert {"paper's network, our CPU backend, 2 people", "--help", "evaluate own.npz"} < set(rows)
    replay = rows["replay, 0.04 min of Kinect"]
    assert replay["times_real_time"] == pytest.approx(2400 / replay["p50_ms"], abs=0.1)
    assert 50 < replay["peak_mb"] < 400  # its own, not that of this process with torch in it


@pytest.mark.parametrize("tracker", TRACKERS.values(), ids=TRACKERS)
def test_each_tracker_that_is_timed_carries_the_scene(tracker):
    decoded = m.decode(tracker.encode(Observation(m.START, "odom", HISTORY[0, 0])))
    assert (decoded.stamp_ns, decoded.frame_id) == (m.START, "odom")
    assert np.array_equal(decoded.poses, HISTORY[0, 0])


def test_the_gpu_rows_give_the_distance_from_the_cpu_or_the_exact_error(command, gpu):
    gpu[1].error = 0.002
    table = json.loads(command("bench", "--only", "gpu", "--backend", "cpu", *QUICK, "--json")[1])
    gaps = {name: row.get("mm_from_cpu_at_most") for name, row in table["timings"].items()}
    assert gaps["GPU, copies alone"] == 0
    assert gaps["GPU, TensorRT FP32"] == pytest.approx(2 * 3**0.5, abs=0.01)

    gpu[1].deserialize_cuda_engine = lambda _: None
    text = command("bench", "--only", "gpu", "--backend", "cpu", *QUICK)[1]
    assert "TensorRT FP32. BackendError: TensorRT 10.3.0 cannot load the engine on Test" in text
    assert text.index("copies alone") < text.index("Left out")


def test_the_fp16_graph_is_the_same_model_and_tensorrt_really_builds_it(forecaster):
    half = in_half_precision(forecaster.model)
    graph = onnx.shape_inference.infer_shapes(
        onnx.load_from_string(half.graph), strict_mode=True
    ).graph
    kinds = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    assert {kinds[n.output[0]] for n in graph.node if n.op_type == "Gemm"} == {
        onnx.TensorProto.FLOAT16
    }
    positions = CpuBackend(half).run(MEASURED)[0]
    assert np.abs(positions - forecaster.predict(HISTORY).positions).max() < 0.01
    assert engine.build_engine(engine.load_tensorrt(), half, MEASURED.shape)


def test_the_network_does_nothing_that_a_cuda_graph_cannot_record(forecaster):
    used = set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            used.add(operator.overloadpacket.__name__)
            return operator(*args, **(kwargs or {}))

    network, history = read_network(SHIPPED_MODEL, forecaster.info), torch.tensor(MEASURED)
    with torch.no_grad(), Recorder():
        network(history)
    assert "addmm" in used
    assert not used & {"lift_fresh", "_local_scalar_dense", "nonzero"}  # each waits for the host
