import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.cloud import write_cloud
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from pose_forecast_node.simulation.people import crowd
from support import messages as m
from support.messages import decode
from support.streams import run

POSES = crowd(2, 1)[0].astype(np.float32).astype(float)


def cloud_of(shape, kinds, **columns):
    points = np.zeros(shape, list(kinds.items()))
    for name, column in columns.items():
        points[name] = np.reshape(column, shape)
    return write_cloud(BAG_FACTORY, m.START, "f", points, dense=False)


def xyz(poses):
    return dict(zip("xyz", np.moveaxis(poses, -1, 0), strict=True))


XYZ = dict.fromkeys("xyz", "f4")


@pytest.mark.parametrize(
    "message",
    [
        m.cloud(m.START, "f", POSES),
        m.kinect(m.START, "/f", POSES),
        m.yolo(m.START, "f", POSES, camera="optical"),
        *(m.zed(m.START, "f", POSES, body_format) for body_format in (0, 1, 2)),
        m.zed(m.START, "f", POSES, package="zed_interfaces"),
    ],
)
def test_each_tracker_gives_the_same_people(message):
    seen = decode(message)
    assert (seen.stamp_ns, seen.frame_id, seen.labels) == (m.START, "f", (1, 2))
    assert np.array_equal(seen.poses, POSES)


def test_ros4hri_joints_come_from_tf_at_the_time_they_were_measured():
    tree, (frames, _) = TfBuffer(), m.hri(m.START, "f", POSES)
    ids = m.hri(m.START + 10**8, "f", POSES)[1]
    with pytest.raises(InputError, match="TF has none of their joints"):
        decode(ids, tree)
    tree.add_message(frames, static=False)
    seen = decode(ids, tree)
    assert (seen.stamp_ns, seen.frame_id, seen.labels) == (m.START, "f", ("ab0", "ab1"))
    assert np.allclose(seen.poses, POSES)
    with pytest.raises(InputError, match="have stopped"):
        decode(m.hri(m.START + 5 * 10**9, "f", POSES)[1], tree)


@pytest.mark.parametrize("build", [m.cloud, m.pose_array, m.zed, m.kinect, m.yolo])
def test_nobody_and_too_many(build):
    assert decode(build(m.START, "f", POSES[:0])).poses.shape == (0, 13, 3)
    with pytest.raises(InputError, match="more than 32 people"):
        decode(build(m.START, "f", np.tile(POSES, (17, 1, 1))))


def test_zed_states():
    assert decode(m.zed(1, "f", POSES, tracking_state=0, label_id=-1)).labels == (None, None)
    for lost in (2, 3):
        assert len(decode(m.zed(1, "f", POSES, tracking_state=lost)).poses) == 0
    assert len(decode(m.zed(1, "f", POSES, label="Vehicle", skeleton_available=False)).poses) == 0
    boxes = decode(m.zed(1, "f", POSES, label="Person", skeleton_available=False))
    assert boxes.poses.shape == (2, 13, 3)
    assert np.isnan(boxes.poses).all()
    with pytest.raises(InputError, match="body_format"):
        decode(m.zed(1, "f", POSES, 9))


def test_yolo_with_an_all_zero_camera_info_reports_people_without_joints(forecaster):
    seen = decode(m.yolo(1, "f", POSES * np.nan))
    with pytest.raises(InputError, match="CameraInfo"):
        run(forecaster, [seen.poses])


def test_low_confidence_is_unseen():
    assert np.isnan(decode(m.yolo(1, "f", POSES, score=0.1)).poses).all()
    confidence = np.where(np.arange(26) == 3, 0.1, 0.9)
    seen = decode(
        cloud_of((2, 13), XYZ | {"confidence": "f4"}, confidence=confidence, **xyz(POSES))
    )
    assert np.argwhere(np.isnan(seen.poses[..., 0])).tolist() == [[0, 3]]


def test_markers_that_are_not_a_kinects_are_refused():
    marker = m.make("visualization_msgs/msg/Marker", id=57)
    with pytest.raises(InputError, match="Kinect"):
        decode(m.make("visualization_msgs/msg/MarkerArray", markers=[marker]))


@pytest.mark.parametrize("shape", [(2, 13), (1, 26), (26, 1)])
@pytest.mark.parametrize(
    "kinds",
    [XYZ, {"rgb": "u4", "z": "f8", "y": "f8", "x": "f8", "person_id": "u1"}],
)
def test_clouds_are_read_by_field_name_in_any_shape(shape, kinds):
    assert np.array_equal(decode(cloud_of(shape, kinds, **xyz(POSES))).poses, POSES)


def test_a_shuffled_cloud_of_only_the_joints_in_view():
    kept = np.random.default_rng(0).permutation(26)[:20]
    columns = {"person_id": 4 + kept // 13, "joint": kept % 13, **xyz(POSES.reshape(26, 3)[kept])}
    seen = decode(cloud_of((1, 20), XYZ | {"person_id": "u4", "joint": "u4"}, **columns))
    expected = np.where(np.isin(np.arange(26), kept).reshape(2, 13, 1), POSES, np.nan)
    assert seen.labels == (4, 5)
    assert np.array_equal(seen.poses, expected, equal_nan=True)


def test_big_endian_rows_with_padding():
    rows = np.zeros((2, 14, 3), ">f4")
    rows[:, :13] = POSES
    data = np.frombuffer(rows.tobytes(), "u1")
    cloud = dataclasses.replace(
        cloud_of((2, 13), XYZ), data=data, is_bigendian=True, row_step=14 * 12
    )
    assert np.array_equal(decode(cloud).poses, POSES)


def test_another_layout_must_be_named_and_is_then_read():
    coco = np.zeros((2, 17, 3))
    coco[:, m.COCO_SLOTS] = POSES
    for message in (
        m.pose_array(1, "f", coco),
        m.cloud(1, "f", coco),
        cloud_of((2, 17), XYZ, **xyz(coco)),
    ):
        with pytest.raises(InputError, match="Set the layout parameter to coco_17"):
            decode(message)
        assert np.array_equal(decode(message, layout="COCO_17").poses, POSES)


def test_an_empty_grid_that_holds_data_is_not_taken_for_nobody():
    with pytest.raises(InputError, match="height or width is 0"):
        decode(dataclasses.replace(m.cloud(1, "f", POSES), height=0))


@settings(max_examples=300)
@given(st.data())
def test_any_cloud_is_read_or_refused_with_a_reason(data):
    number = st.sampled_from([0, 1, 2, 4, 7, 13, 24, 26, 312, 2**31, 2**32 - 1])
    good = m.cloud(1, "f", POSES)
    changes = data.draw(
        st.dictionaries(st.sampled_from(["height", "width", "point_step", "row_step"]), number)
    )
    fields = [
        dataclasses.replace(
            field,
            **data.draw(
                st.fixed_dictionaries(
                    {}, optional={"offset": number, "datatype": st.integers(0, 255)}
                )
            ),
        )
        if data.draw(st.integers(0, 9)) == 9
        else field
        for field in good.fields
    ]
    noise = np.random.default_rng(data.draw(number)).integers(0, 256, 624, "u1")
    content = data.draw(st.sampled_from([good.data, noise, noise[:100]]))
    try:
        seen = decode(dataclasses.replace(good, fields=fields, data=content, **changes))
    except InputError as error:
        assert "cloud" in str(error) or "people" in str(error)
    else:
        assert seen.poses.shape[1:] == (13, 3)
        assert len(seen.poses) > 0


@pytest.mark.parametrize("people", [0, 1, 3])
def test_the_forecast_cloud_has_the_documented_layout(forecaster, people):
    result = run(forecaster, crowd(people, 0.2), labels=[[5, 70000, 2**32 - 1][:people]] * 5)[-1]
    cloud = forecast_cloud.encode(BAG_FACTORY, result)
    assert (cloud.height, cloud.width) == (people, 325)
    assert [f.name for f in cloud.fields] == [
        "x",
        "y",
        "z",
        "radius",
        "time",
        "person_id",
        "joint",
        "unseen_for",
    ]
    assert [f.datatype for f in cloud.fields] == [7] * 5 + [6] * 2 + [7]
    words = cloud.data.view("<f4").reshape(people, 25, 13, 8)
    assert np.allclose(words[..., 4], np.arange(1, 26)[:, None] * 0.04)
    assert (words.view("<u4")[..., 6] == np.arange(13)).all()
    back = forecast_cloud.decode(cloud)
    assert back.person_ids.tolist() == [5, 70000, 2**32 - 1][:people]
    assert back.stamp_ns == result.scene.stamp_ns
    assert np.allclose(back.positions, result.positions, atol=1e-6)
    assert np.allclose(back.radii, result.radii, atol=1e-6)
    cloud.fields = cloud.fields[:7]  # as the first release wrote it
    assert np.array_equal(forecast_cloud.decode(cloud).positions, back.positions)
