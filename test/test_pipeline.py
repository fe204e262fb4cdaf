"""The pipeline's shortcuts must give what plain steps give."""

from contextlib import suppress

import numpy as np
import pytest

from pose_forecast_node import Forecaster
from pose_forecast_node._util.drops import Drops
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.simulation.people import crowd
from support import messages as m
from support.cell import Cell, person
from support.streams import gliding, pipeline_with, run, stamp

# Long enough for the correction to come into use, with people coming and going.
FRAMES = [poses[: (2, 3, 0, 1, 2)[i // 90]] for i, poses in enumerate(crowd(3, 18).astype("f4"))]


def bag_of(path, frames, fps=25):
    clouds = [m.cloud(stamp(i, fps), "world", p, range(len(p))) for i, p in enumerate(frames)]
    return m.write_bag(path, [("/skeletons", stamp(i, fps), c) for i, c in enumerate(clouds)])


def test_a_recording_run_in_batches_gives_what_single_steps_give(forecaster, tmp_path):
    labels = [range(len(poses)) for poses in FRAMES]
    pipeline = pipeline_with(forecaster, learn=True)
    batched = run_recording(bag_of(tmp_path / "a", FRAMES), pipeline)
    single = run(forecaster, FRAMES, labels=labels, learn=True)
    for (_, result), expected in zip(batched, single, strict=True):
        assert np.allclose(result.positions, expected.positions, atol=1e-4, rtol=0)
        assert np.allclose(result.radii, expected.radii, atol=1e-4, rtol=0)
    assert pipeline.learning.learner.correcting


def test_a_frame_that_the_network_refuses_costs_no_other_in_its_batch(forecaster, tmp_path):
    racing = gliding(0.1, (180, 0, 0), fps=1000)  # followed, but soon longer than any window
    drops = Drops()
    bag = bag_of(tmp_path / "a", racing, 1000)
    answered = len(list(run_recording(bag, pipeline_with(forecaster), drops)))
    pipeline, expected = pipeline_with(forecaster), 0
    for index, poses in enumerate(racing.astype("f4")):
        with suppress(InputError):
            expected += bool(pipeline.step(Observation(stamp(index, 1000), "world", poses, (0,))))
    assert 0 < answered == expected == len(racing) - drops.counts.total() < len(racing)


def test_settings_are_tuned_while_running_and_a_bad_change_alters_nothing():
    cell = Cell(Forecaster.load(backend="cpu"), learn=True)
    assert cell.watch(1.5, person(2.5))[-1] == 1
    wide = cell.forecast.radii
    for bad in ({"horizon": 0.2}, {"coverage": 2}, {"model": "x"}, {"tool": "hand"}):
        with pytest.raises(InputError):
            cell.pipeline.tune({"protective_distance": 3, **bad})
    cell.pipeline.tune({"coverage": 0.8})
    assert cell.see(person(2.5)) == 1
    assert cell.forecast.radii.mean() < 0.8 * wide.mean()
    cell.pipeline.tune({"protective_distance": 3})
    assert cell.watch(0.2, person(2.5))[-1] == 0
