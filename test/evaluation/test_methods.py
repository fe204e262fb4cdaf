"""A researcher's own method beside ours."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.evaluation import Evaluation
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import crowd
from support import methods
from support.streams import gliding

CPU = Settings(backend="cpu")


@pytest.fixture(autouse=True)
def loaded_once(forecaster, monkeypatch):
    monkeypatch.setattr(
        "pose_forecast_node.evaluation.evaluation.load_forecaster", lambda _: forecaster
    )


@pytest.fixture
def walk(tmp_path):
    """Four windows of one person."""
    np.savez(tmp_path / "walk.npz", gliding(2))
    return tmp_path / "walk.npz"


@pytest.mark.parametrize("way", [[], ["--stream"]])
def test_a_callable_and_its_file_score_as_the_baseline_that_they_copy(command, tmp_path, walk, way):
    people = crowd(3, 2, seed=1)
    people[: 10 * len(way), 2] = np.nan  # a newcomer
    np.savez(tmp_path / "crowd.npz", three=people, two=crowd(2, 1.6, seed=2))
    evaluate = "evaluate", tmp_path / "crowd.npz", walk, *way, "--json"
    command(*evaluate, "--save-histories", tmp_path / "histories.npz")
    with np.load(tmp_path / "histories.npz") as saved:
        positions, radii = methods.with_radii(saved["history"][:, :, None])
        assert saved["clips"][saved["clip"][-1]].tolist() == ["walk.npz", "arr_0"]
        frame = round(25 * saved["seconds"][-1])
        assert np.allclose(saved["history"][-1, -1], gliding(2)[frame, 0], atol=0.02)
        assert set(np.bincount(saved["moment"])) == {1, 2, 3}
    np.savez_compressed(tmp_path / "mine.npz", positions=positions[:, :, 0], radii=radii[:, :, 0])
    own = "--forecasts", tmp_path / "mine.npz", "--method", f"{methods.__file__}:with_radii"
    scores = json.loads(command(*evaluate, *own)[1])
    assert list(scores["methods"]) == ["methods.py:with_radii", "mine.npz"]
    for found in (scores, *scores["inputs"]):
        called, read = found["methods"].values()
        assert called == read
        assert called["mpjpe_mm"] == pytest.approx(
            found["baselines"]["constant_velocity"]["mpjpe_mm"]
        )
        assert called["radius_mm"]["600"] == 300


def test_a_forecaster_is_a_method_and_a_name_cannot_hide_a_baseline(forecaster, tmp_path):
    np.savez(tmp_path / "a.npz", crowd(3, 2, seed=1))
    scores = Evaluation([tmp_path / "a.npz"], CPU, methods={"kalman": forecaster.predict}).summary()
    assert scores["methods"]["kalman (2)"]["mpjpe_mm"] == pytest.approx(scores["mpjpe_mm"])
    assert scores["baselines"]["kalman"]["mpjpe_mm"] != scores["mpjpe_mm"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


RIGHT = np.stack([gliding(2)[first + 10 : first + 35, 0] for first in range(0, 20, 5)])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"positions": RIGHT[:3]}, "has 3 rows, but these inputs need at least 4"),
        ({"positions": RIGHT[[0, 1, 2, 3, 3]]}, "has 5 rows, but these inputs need 4"),
        ({"positions": RIGHT[:, :10]}, r"must be \(25, 13, 3\)"),
        ({"positions": 1000 * RIGHT}, "order, frame and unit"),
        ({"positions": RIGHT[::-1]}, "order, frame and unit"),
        ({"positions": np.where(RIGHT > 2, np.nan, RIGHT)}, "NaN"),
        ({"positions": RIGHT, "radii": RIGHT[:2, ..., 0]}, "equally many rows"),
        ({"positions": np.asfortranarray(RIGHT)}, "ascontiguousarray"),
        ({"positions": np.array([Trap("ran")])}, "ascontiguousarray"),
        ({"other": RIGHT}, "positions"),
    ],
)
def test_a_bad_file_of_forecasts_is_refused_and_runs_nothing(walk, monkeypatch, arrays, message):
    monkeypatch.chdir(walk.parent)
    np.savez("mine.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Evaluation([walk], CPU, methods={"mine": "mine.npz"})
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--method", "mine.py", "FILE.py:NAME"),
        ("--method", "absent.py:predict", "Cannot load"),
        ("--method", "support.methods:absent", "Cannot load"),
        ("--method", "numpy:pi", "not callable"),
        ("--method", "numpy:copy", "it must be (4, 25, 1, 13, 3)"),
        ("--forecasts", methods.__file__, "as an .npz of forecasts"),
    ],
)
def test_a_bad_method_gets_a_message(command, walk, option, value, message):
    status, output, errors = command("evaluate", walk, option, value)
    assert (status, output, message in errors) == (1, "", True)
