import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.forecast.model_info import FIRST_MODEL
from pose_forecast_node.learning import memory
from pose_forecast_node.learning.learning_file import load_learning, model_for, save_learning
from pose_forecast_node.recordings.stream import clip_observations
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.mocap import arm_exercise
from support.streams import STANDING, gliding, pipeline_with, run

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
    pipeline.learning.learner.kernel.weights *= -1
    pipeline.learning.learner.kernel.covariance *= 0  # or it would soon learn better
    results = run(forecaster, LOOP[:150], pipeline=pipeline)
    assert not pipeline.learning.learner.correcting
    assert np.allclose(results[-1].positions, run(forecaster, LOOP[:150])[-1].positions)


def test_a_broken_tracker_does_not_poison_it(forecaster, learned):
    rng, pipeline = np.random.default_rng(0), restored(forecaster, learned)
    before = error(run(forecaster, LOOP, pipeline=restored(forecaster, learned)))
    broken = ROUTINE[:600] + rng.normal(0, 1, (600, 2, 13, 1)) ** 3 * 0.1
    broken[:, 0] += np.repeat(rng.normal(0, 0.5, (60, 1, 3)), 10, axis=0)
    for frame in clip_observations([broken]):
        with suppress(InputError):  # some frames fit no body
            pipeline.step(frame)
    assert error(run(forecaster, LOOP, pipeline=pipeline)) < 1.1 * before


def test_radii_that_are_too_small_grow_until_they_cover(forecaster, monkeypatch):
    monkeypatch.setattr(forecaster, "_radius_scale", forecaster._radius_scale * 0.3)

    def coverage(learn):
        late = list(outcomes(run(forecaster, ROUTINE[:1000], learn=learn)))[600:-25]
        return np.mean([norm(o.item.positions - o.truth) < o.item.radii for o in late])

    assert coverage(False) < 0.9
    assert coverage(True) > 0.975


def test_a_file_that_does_not_fit_is_refused_and_left_alone(forecaster, learned, tmp_path):
    (tmp_path / "cut.npz").write_bytes(learned.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a readable learning file"):
        load_learning(tmp_path / "cut.npz", forecaster)
    with np.load(learned) as file:
        saved = dict(file)
    for change, message in [
        ({"format": 3}, "later release"),
        ({"format": 1, "model": "another"}, "another model"),
        ({"joints": ["hand"]}, "other joints"),
        ({"weights": saved["weights"] * np.nan}, "not a readable"),
        ({"covariance": -saved["covariance"]}, "not a readable"),
    ]:
        np.savez(tmp_path / "changed.npz", **saved | change)
        with pytest.raises(InputError, match=message):
            load_learning(tmp_path / "changed.npz", forecaster)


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
    assert np.array_equal(saved.kernel.weights, before.kernel.weights)


def test_motion_unlike_the_sites_is_left_to_the_base_model(forecaster, learned):
    exercise = np.concatenate([arm_exercise("left", 14), arm_exercise("right", 14) + 1], 1)
    result, base = (
        run(forecaster, exercise, pipeline=restored(forecaster, learned))[-1],
        run(forecaster, exercise)[-1],
    )
    assert np.allclose(result.positions, base.positions, atol=1e-4)
    assert (result.radii >= base.radii - 1e-6).all()


def test_the_same_motion_is_forecast_by_where_it_happens(forecaster):
    """A walker turns left at one end of the room and right at the other, with no sign before."""

    def turning(side):
        walk = gliding(2.4, start=(0, 4 * side, 0))
        walk[..., 1] += side * np.maximum(np.arange(60) - 30, 0)[:, None, None] / 25
        return walk

    pipeline = pipeline_with(forecaster, learn=True)
    results = [pipeline.step(frame) for frame in clip_observations(map(turning, [1, -1] * 10))]
    for result, side in ((results[-120 + 25], 1), (results[-60 + 25], -1)):
        present = result.scene.tracks.window[-1]
        sideways = (result.positions[-1, ~result.lost] - present)[..., 1].mean()
        assert side * sideways > 0.5  # of 0.8 m


def test_radii_shrink_with_no_correction_but_not_for_a_guessed_joint(forecaster, monkeypatch):
    monkeypatch.setattr("pose_forecast_node.learning.learner.MAX_ERROR_RATIO", 0)
    idle = gliding(70, (0, 0, 0)) + np.random.default_rng(0).normal(0, 0.003, (1750, 1, 13, 3))
    idle[-10:, :, 6] = np.nan
    results, base = run(forecaster, idle, learn=True), run(forecaster, idle[-30:])[-1]
    assert np.allclose(results[-1].positions, base.positions, atol=1e-4)
    ratio = (results[-1].radii / base.radii)[14, 0]
    assert np.delete(ratio, 6).max() < 0.6
    assert ratio[6] > 0.999
    late = list(outcomes(results[1200:-10]))[:-25]
    assert np.mean([norm(o.item.positions - o.truth) < o.item.radii for o in late]) > 0.985


def test_a_new_task_cannot_vouch_for_itself(forecaster, learned):
    exercise = np.concatenate([arm_exercise("left", 25), arm_exercise("left", 25)[::-1]] * 4)
    results, base = (
        run(forecaster, exercise, pipeline=restored(forecaster, learned)),
        run(forecaster, exercise),
    )
    assert all((a.radii >= b.radii - 1e-6).all() for a, b in zip(results, base, strict=True))


def test_a_moved_camera_is_noticed(forecaster, learned):
    for shift, noticed in ((0, False), (1, True)):
        pipeline = restored(forecaster, learned)
        result = run(forecaster, ROUTINE[:240] + [shift, 0, 0], pipeline=pipeline)[-1]
        assert any("camera" in note for note in pipeline.learning.notes()) == noticed
        base = run(forecaster, ROUTINE[220:240])[-1]
        assert (result.radii >= base.radii - 1e-4).all() == noticed


def test_workers_who_turn_a_little_at_their_bench_are_not_a_moved_camera(forecaster):
    places = np.array([[[2, 0, 0.9]], [[2, 3, 0.9]]])
    jitter = np.random.default_rng(0).normal(0, 0.003, (1300, 2, 13, 3))
    turned = Rotation.from_euler("z", 20, degrees=True).apply(BODY_13.rest_pose.copy())
    for later, noticed in ((turned, False), (BODY_13.rest_pose + [1, 0, 0], True)):
        poses = np.repeat([BODY_13.rest_pose, later], [1000, 300], 0)[:, None] + places + jitter
        run(forecaster, poses, pipeline=(pipeline := pipeline_with(forecaster, learn=True)))
        assert bool(pipeline.learning.notes()) == noticed


def test_the_memory_is_bounded_and_idling_does_not_fill_it(forecaster, monkeypatch):
    monkeypatch.setattr(memory, "CAPACITY", 20)
    for frames, fewest, most in ((LOOP, 20, 20), (gliding(12, (0, 0, 0)), 1, 15)):
        run(forecaster, frames, pipeline=(pipeline := pipeline_with(forecaster, learn=True)))
        assert fewest <= len(pipeline.learning.learner.memory.moments) <= most


@pytest.fixture(scope="module")
def first_model():
    return Forecaster.load(FIRST_MODEL, backend="cpu")


def test_a_file_is_refitted_to_another_model(first_model, learned):
    results = run(first_model, LOOP, pipeline=restored(first_model, learned))
    cold = run(first_model, LOOP, learn=True)
    assert error(results[190:]) < 0.6 * error(cold[190:])


def test_a_file_of_format_1_brings_its_model_until_motion_replaces_it(
    first_model, tmp_path, monkeypatch
):
    context = first_model.predict(LOOP[20:30]).context
    lift = np.tile([0, 0, -1.0], (2, 39)) * np.repeat([1, 0, 0], 39)
    np.savez(
        file := tmp_path / "site.npz",
        format=1,
        model=first_model.model.digest,
        coverage=0.99,
        gram=100 * context.T @ context,
        moments=100 * context.T @ lift,
        radius_scale=np.ones(25),
        recent_errors=[[0.2, 0.1]] * 2,
        usual_novelty=0.0,
        samples=5000,
    )
    settings = Settings(learning_file=str(file))
    assert model_for(Settings(learning_file=str(file), model="mine.onnx")) == "mine.onnx"
    for _ in ("as released", "saved again"):
        assert model_for(settings) == str(FIRST_MODEL)
        pipeline = restored(first_model, file)
        result, base = run(first_model, LOOP[:30], pipeline=pipeline), run(first_model, LOOP[:30])
        assert (result[-1].positions - base[-1].positions)[-1, ..., 2].min() > 0.3
        save_learning(file, pipeline.learning.learner, first_model)

    monkeypatch.setattr("pose_forecast_node.learning.learner.INHERITED_UNTIL", 10)
    run(first_model, LOOP[:80], pipeline=(pipeline := restored(first_model, file)))
    save_learning(file, pipeline.learning.learner, first_model)
    assert model_for(settings) == ""
    assert load_learning(file, Forecaster.load(backend="cpu")).kernel.weights.any()
