from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.runtime.model_file import BLANK_SEAL, read_model_file, seal
from pose_forecast_node.simulation.people import crowd

MODEL = read_model_file(SHIPPED_MODEL)


def flipped_bit(graph):
    middle = len(graph) // 2
    return graph[:middle] + bytes([graph[middle] ^ 1]) + graph[middle + 1 :]


def resealed(graph, old, new):
    return seal(graph.replace(MODEL.digest.encode(), b"0" * 64).replace(old, new))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda graph: b"", "not a pose-forecast model"),
        (lambda graph: graph[:100_000], "cut short"),
        (flipped_bit, "corrupt"),
        (lambda graph: seal(BLANK_SEAL.encode()), "cannot load"),
        (lambda graph: resealed(graph, b'"format":2', b'"format":9'), "format 9.*Upgrade"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage, message):
    (tmp_path / "model.onnx").write_bytes(damage(MODEL.graph))
    with pytest.raises(ModelError, match=message):
        Forecaster.load(tmp_path / "model.onnx")


def test_a_missing_model_and_an_unknown_backend(tmp_path):
    with pytest.raises(ModelError, match="No such file"):
        Forecaster.load(tmp_path / "model.onnx")
    with pytest.raises(InputError, match="auto, tensorrt, cpu"):
        Forecaster.load(backend="gpu")


def test_a_forecast_is_not_overwritten_by_the_next_on_any_thread(forecaster):
    windows = [crowd(2, 1, seed=seed)[:10] for seed in range(1, 41)]
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(forecaster.predict, windows))
    together = forecaster.predict(windows)
    for name in ("positions", "heading"):
        assert np.allclose([getattr(one, name) for one in made], getattr(together, name), atol=1e-4)
