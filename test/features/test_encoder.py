import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pose_forecast_node import PoseEncoder
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.features.normalization import BONES, KINEMATICS
from pose_forecast_node.runtime import engine
from pose_forecast_node.runtime.model_file import WEIGHTS, read_model_file
from pose_forecast_node.simulation.keypoints import in_camera, project
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.streams import STANDING

MOTION = two_people_meeting(7)[:, 0]
seeds = st.integers(0, 2**31)


@given(seeds)
def test_any_rotation_shift_and_limb_lengths_give_the_same_features(encoder, seed):
    rng = np.random.default_rng(seed)
    pose = MOTION[seed % len(MOTION)] + rng.normal(0, 0.05, (13, 3))
    other = KINEMATICS @ (BONES @ pose * rng.uniform(0.3, 3, (12, 1)))
    other = other @ Rotation.random(None, seed).as_matrix() + rng.normal(0, 100, 3)
    assert np.allclose(encoder.normalize(other), encoder.normalize(pose), atol=1e-5)
    assert np.allclose(encoder.embed(other), encoder.embed(pose), atol=1e-5)


def test_the_standard_body(encoder):
    poses = encoder.normalize(MOTION)
    assert np.allclose(
        norm(BODY_13.limb_vectors @ poses), np.repeat([0.279, 0.252, 0.443, 0.454], 2)
    )
    assert np.allclose(BODY_13.pelvis @ poses, 0, atol=1e-7)
    assert np.allclose(BODY_13.spine @ poses, [0, 0, 0.49], atol=1e-7)
    assert np.allclose(encoder.normalize(poses), poses, atol=1e-6)
    reaching = poses[150]
    assert reaching[6, 0] > 0.4 > reaching[5, 0]  # the right hand is ahead
    assert reaching[1, 1] > 0 > reaching[2, 1]


def test_straight_limbs_lying_down_are_stable(encoder):
    lying = STANDING[:, [2, 1, 0]] * [1, 1, -1] + np.random.default_rng(0).normal(
        0, 1e-4, (50, 13, 3)
    )
    assert norm(encoder.normalize(lying) - encoder.normalize(STANDING)).max() < 0.003


@pytest.mark.parametrize("missing", [[0], [5], [3], [1], [8], [7, 8], [9, 10, 11, 12]])
def test_missing_joints_are_taken_to_be_at_ease(encoder, missing):
    seen = 1000 * STANDING @ Rotation.random(None, 1).as_matrix()
    seen[missing] = np.nan
    assert np.allclose(encoder.normalize(seen), encoder.normalize(STANDING), atol=1e-5)


def test_no_torso_gives_nan_and_spoils_nobody_else(encoder):
    limbs_only = np.where(np.isin(np.arange(13), [0, 1, 2, 7])[:, None], np.nan, STANDING)
    embedded = encoder.embed([limbs_only, np.zeros((13, 3)), STANDING])
    assert np.isnan(embedded[:2]).all()
    assert np.allclose(embedded[2], encoder.embed(STANDING), atol=1e-6)


@pytest.mark.parametrize("batch", [(), (0,), (2, 3)])
def test_batch_axes(encoder, batch):
    assert encoder.embed(np.broadcast_to(STANDING, (*batch, 13, 3))).shape == (*batch, 64)


def test_embedding_distance_follows_pose_distance(encoder):
    poses, embedded = encoder.normalize(MOTION), encoder.embed(MOTION)
    true = np.average(norm(poses[:, None] - poses), 2, [1] * 9 + [0.25] * 4)
    ours = norm(embedded[:, None] - embedded)
    assert np.corrcoef(true.ravel(), ours.ravel())[0, 1] > 0.9
    assert ours.mean() == pytest.approx(true.mean(), rel=0.3)


def filmed(seed):
    rng = np.random.default_rng(seed)
    return project(in_camera(MOTION[None], rng)[0], rng, 0.005)


def test_lifting_recovers_the_pose(encoder):
    truth = encoder.normalize(MOTION)
    error = np.mean([norm(encoder.lift(filmed(seed)) - truth) for seed in range(6)])
    assert error < 0.07
    assert error < 0.8 * norm(truth - truth.mean(0)).mean()


def test_lifting_is_causal_and_blind_to_pixel_scale(encoder):
    pixels = filmed(0)
    assert np.allclose(encoder.lift(pixels[:40] / 640 + 3), encoder.lift(pixels)[:40], atol=1e-3)


def test_lifting_bridges_a_dropout_and_refuses_an_empty_frame(encoder):
    pixels, whole = filmed(0), encoder.lift(filmed(0))
    pixels[60, 5], pixels[90] = np.nan, np.nan
    lifted = encoder.lift(pixels)
    assert np.flatnonzero(np.isnan(lifted).any((1, 2))).tolist() == [90]
    assert norm(lifted[60] - whole[60]).mean() < 0.03


def test_wrong_shapes_and_wrong_models(encoder, tmp_path):
    with pytest.raises(InputError, match="13 joints, 3"):
        encoder.embed(np.ones((17, 3)))
    with pytest.raises(InputError, match=r"\(frames, 13, 2\)"):
        encoder.lift(np.ones((13, 2)))
    with pytest.raises(ModelError, match="neither"):
        PoseEncoder.load(tmp_path)
    for name, message in (("lifter", "is not the encoder"), ("forecaster", "another kind")):
        shutil.copyfile(WEIGHTS / f"{name}.onnx", tmp_path / "encoder.onnx")
        with pytest.raises(ModelError, match=message):
            PoseEncoder.load(tmp_path)


@pytest.mark.parametrize(("name", "shape"), [("encoder", (4, 13, 3)), ("lifter", (4, 13, 13, 3))])
def test_tensorrt_builds_them(name, shape):
    model = read_model_file(WEIGHTS / f"{name}.onnx")
    assert len(engine.build_engine(engine.load_tensorrt(), model, shape)) > 0.4 * len(model.graph)
