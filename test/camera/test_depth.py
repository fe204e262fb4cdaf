from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_forecast_node.camera.depth import depth_verdict, lift_joints
from pose_forecast_node.camera.keypoints import Certainty, Person2d
from pose_forecast_node.camera.limbs import with_whole_limbs
from pose_forecast_node.camera.skeletons import detect_people
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.rgbd import LENS, POSE, draw, keypoints_of

WRIST = 5


def test_joints_lie_behind_the_skin():
    joints, confidence = lift_joints(keypoints_of(POSE), draw())
    assert norm(joints - POSE).max() < 0.001
    assert (confidence == 0.9).all()


@given(st.integers(0, 999))
def test_holes_and_keypoints_on_the_edge_do_not_reach_the_wall_or_the_camera(seed):
    rng, frame = np.random.default_rng(seed), draw()
    depth = np.where(rng.random((480, 640)) < 0.3, rng.choice([0, np.nan]), frame.depth)
    keypoints = keypoints_of(POSE)
    keypoints[:, :2] += rng.uniform(-5, 5, (13, 2))
    assert norm(lift_joints(keypoints, replace(frame, depth=depth))[0] - POSE).max() < 0.1


def test_a_joint_with_only_wall_behind_its_keypoint_is_unseen():
    keypoints = keypoints_of(POSE)
    keypoints[WRIST, 0] += 60
    joints, confidence = lift_joints(keypoints, draw())
    assert (
        np.flatnonzero(np.isnan(joints[:, 0])).tolist()
        == np.flatnonzero(confidence == 0).tolist()
        == [WRIST]
    )


def test_a_hand_in_front_of_the_chest_and_a_shoulder_moves_neither():
    frame = draw()
    for x, y in LENS.pixels(np.array([POSE[[1, 2]].mean(0) + [0, 0.12, 0], POSE[1]])).astype(int):
        frame.depth[y - 14 : y + 14, x - 14 : x + 14] = 2.15
    joints, confidence = lift_joints(keypoints_of(POSE), frame)
    assert norm(joints - POSE).max() < 0.03
    assert confidence[1] < confidence[2]


def test_joints_out_of_view_or_unsure_are_unseen():
    near = POSE - [0, 0, 0.9]
    keypoints = keypoints_of(near)
    keypoints[WRIST, 2] = 0.2
    joints, _ = lift_joints(keypoints, draw(near))
    assert np.flatnonzero(np.isnan(joints[:, 0])).tolist() == [0, WRIST, 11, 12]


def test_someone_with_no_depth_has_no_joints():
    frame = replace(draw(), depth=np.zeros((480, 640), "f4"))
    assert np.isnan(lift_joints(keypoints_of(POSE), frame)[0]).all()


def test_whole_limbs_are_left_as_measured():
    assert np.allclose(with_whole_limbs(POSE), POSE, atol=1e-6)


@pytest.mark.parametrize("wrist", [[0, -0.15, -0.35], [np.nan] * 3])
def test_a_collapsed_elbow_gives_way_and_the_wrist_stays(wrist):
    measured = POSE.copy()
    measured[3], measured[WRIST] = POSE[1] + [0.02, 0.04, -0.05], POSE[1] + wrist
    mended = with_whole_limbs(measured)
    assert norm(BODY_13.limb_vectors[0] @ np.nan_to_num(mended)) == pytest.approx(
        0.88 * 0.28, abs=0.002
    )
    assert mended[3, 2] < measured[3, 2] - 0.1
    assert np.allclose(np.delete(mended, 3, 0), np.delete(measured, 3, 0), equal_nan=True)


BOX = np.array([260.0, 60, 380, 420])  # 0.6 by 1.8 m at 3 m


def filled(depth, wall=8.0, beside=0):
    frame = replace(draw(), depth=np.full((480, 640), wall, "f4"))
    frame.depth[60:420, 280 : 360 + beside] = depth
    return frame


@pytest.mark.parametrize(
    ("frame", "verdict"),
    [
        (filled(3), 1),
        (filled(3, wall=0), 1),
        (filled(3, wall=3), 0),
        (filled(3, beside=200), 0),
        (filled(0), 0),
        (filled(8), -1),
        (filled(0.3), -1),
    ],
    ids=["person", "outdoors", "poster", "furniture", "no depth", "far wall", "doll"],
)
def test_depth_confirms_a_shape_of_a_persons_size_and_rejects_an_impossible_one(frame, verdict):
    assert depth_verdict(BOX, frame) == verdict


def without_skeleton(certainty, frame):
    person = Person2d(7, np.zeros((13, 3)), BOX, certainty)
    return detect_people(SimpleNamespace(find=lambda _: [person]), frame)


def test_the_less_certain_a_detection_the_more_depth_must_say_for_it():
    frames = filled(3), filled(0), filled(8)
    counted = [[len(without_skeleton(c, f).confidence) for f in frames] for c in Certainty]
    assert counted == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]


def test_someone_with_no_skeleton_is_placed_by_depth_or_else_has_an_empty_row():
    found = without_skeleton(Certainty.LIKELY, filled(3))
    (pose,) = found.observation.poses
    assert np.flatnonzero(found.confidence[0] > 0.5).tolist() == [7, 8]
    assert np.nanmean(pose, 0) == pytest.approx([0, 0, 3.09], abs=0.02)
    unplaced = without_skeleton(Certainty.LIKELY, filled(0)).observation
    assert unplaced.labels == (7,)
    assert np.isnan(unplaced.poses).all()
