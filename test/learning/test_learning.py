import subprocess
import sys
import time

import numpy as np
import pytest

from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.learning.learning_file import load_learning, save_learning
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.mocap import arm_exercise
from support.streams import STANDING, pipeline_with, run

ROUTINE = two_people_meeting(60)
LOOP = two_people_meeting(12, seed=5)


def error(results):
    return np.nanmean([norm(o.item.positions - o.truth)[-1] for o in outcomes(results)])


@pytest.fixture(scope="module")
def learned(forecaster, tmp_path_factory):
    """A file of what one minute of a routine taught."""
    pipeline, file = (
        pipeline_with(forecaster, learn=True),
        tmp_path_factory.mktemp("site") / "site.npz",
    )
    run(forecaster, ROUTINE, pipeline=pipeline)
    save_learning(file, pipeline.learning.learner, forecaster)
    return file


def restored(forecaster, file):
    return pipeline_with(forecaster, learn=True, learning_file=str(file))


def test_a_routine_is_learned_saved_restored_and_reset(forecaster, learned):
    pipeline, base = restored(forecaster, learned), run(forecaster, LOOP)
    assert pipeline.learning.learner.correcting
    assert error(run(forecaster, LOOP, pipeline=pipeline)) < 0.7 * error(base)
    pipeline.learning.reset()
    assert np.allclose(
        run(forecaster, LOOP[:20], pipeline=pipeline)[-1].positions, base[19].positions
    )


def test_learning_is_deterministic(forecaster, learned):
    first, second = (
        run(forecaster, LOOP, pipeline=restored(forecaster, learned))[-1] for _ in "ab"
    )
    assert np.array_equal(first.positions, second.positions)
    assert np.array_equal(first.radii, second.radii)


def test_a_correction_keeps_limbs_and_leaves_the_still_alone(forecaster, learned):
    walking = run(forecaster, LOOP[:30], pipeline=restored(forecaster, learned))[-1]
    segment = norm(BODY_13.limb_vectors @ walking.positions) / norm(BODY_13.limb_vectors @ LOOP[29])
    assert np.abs(segment - 1).max() < 0.05
    still = run(forecaster, [[STANDING]] * 12, pipeline=restored(forecaster, learned))[-1]
    assert norm(still.positions - STANDING).max() < 1e-3


def test_a_correction_that_stops_helping_is_dropped(forecaster, learned):
    pipeline = restored(forecaster, learned)
    pipeline.learning.learner.ridge.moments *= -1
    pipeline.learning.learner.ridge.refit()
    results = run(forecaster, LOOP[:150], pipeline=pipeline)
    assert not pipeline.learning.learner.correcting
    assert np.allclose(results[-1].positions, run(forecaster, LOOP[:150])[-1].positions)


def test_a_broken_tracker_does_not_poison_it(forecaster, learned):
    rng, pipeline = np.random.default_rng(0), restored(forecaster, learned)
    before = error(run(forecaster, LOOP, pipeline=restored(forecaster, learned)))
    broken = ROUTINE[:600] + rng.normal(0, 1, (600, 2, 13, 1)) ** 3 * 0.1
    broken[:, 0] += np.repeat(rng.normal(0, 0.5, (60, 1, 3)), 10, axis=0)
    run(forecaster, broken, pipeline=pipeline)
    assert error(run(forecaster, LOOP, pipeline=pipeline)) < 1.1 * before


def test_radii_that_are_too_small_grow_until_they_cover(forecaster, monkeypatch):
    monkeypatch.setattr(forecaster, "_radius_scale", forecaster._radius_scale * 0.3)

    def coverage(learn):
        late = list(outcomes(run(forecaster, ROUTINE[:1000], learn=learn)))[600:-25]
        return np.mean([norm(o.item.positions - o.truth) < o.item.radii for o in late])

    assert coverage(False) < 0.9
    assert coverage(True) > 0.975


def test_a_file_that_does_not_fit_is_refused_and_left_alone(
    forecaster, learned, tmp_path, monkeypatch
):
    (tmp_path / "cut.npz").write_bytes(learned.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a readable learning file"):
        load_learning(tmp_path / "cut.npz", forecaster)
    monkeypatch.setattr(forecaster, "model", ModelFile.of(tmp_path, b"another"))
    with pytest.raises(InputError, match="another model"):
        load_learning(learned, forecaster)


def test_a_failed_save_leaves_the_old_file(forecaster, learned, monkeypatch):
    def full_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    learner, before = load_learning(learned, forecaster), learned.read_bytes()
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_learning(learned, learner, forecaster)
    assert [file.read_bytes() for file in learned.parent.iterdir()] == [before]


SAVING_FOREVER = """
import sys, pathlib, pose_forecast_node as p, pose_forecast_node.learning.learning_file as f
path, forecaster = pathlib.Path(sys.argv[1]), p.Forecaster.load(backend="cpu")
learner = f.load_learning(path, forecaster)
print(flush=True)
while True:
    f.save_learning(path, learner, forecaster)
"""


@pytest.mark.parametrize("after", [0.002, 0.013, 0.031])
def test_a_kill_while_saving_leaves_a_whole_file(forecaster, learned, tmp_path, after):
    (file := tmp_path / "site.npz").write_bytes(learned.read_bytes())
    command = [sys.executable, "-c", SAVING_FOREVER, file]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as saver:
        assert saver.stdout.readline()
        time.sleep(after)
        saver.kill()
    saved, before = (load_learning(path, forecaster) for path in (file, learned))
    assert np.array_equal(saved.ridge.moments, before.ridge.moments)


def test_motion_unlike_the_sites_is_left_to_the_base_model(forecaster, learned):
    exercise = np.concatenate([arm_exercise("left", 14), arm_exercise("right", 14) + 1], 1)
    result, base = (
        run(forecaster, exercise, pipeline=restored(forecaster, learned))[-1],
        run(forecaster, exercise)[-1],
    )
    assert np.allclose(result.positions, base.positions, atol=1e-4)
    assert (result.radii >= base.radii - 1e-6).all()
