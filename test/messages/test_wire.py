import dataclasses

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.messages.wire import reader_from
from pose_forecast_node.recordings.bag.typestore import known_types
from support import messages as m
from support.streams import STANDING

read = reader_from(known_types().fielddefs, MARKER_ARRAY)
TEXT = st.text("a\1", max_size=20)
EXTRAS = st.fixed_dictionaries(
    {},
    optional={
        "ns": TEXT,
        "text": TEXT,
        "mesh_resource": TEXT,
        "points": st.lists(st.just(m.point([0, 0, 0])), max_size=9),
    },
)


@settings(max_examples=200)
@example("", [{"text": "aaaa"}, {}])
@given(TEXT, st.lists(EXTRAS, max_size=4))
def test_markers_with_anything_else_in_them_are_read_the_same(frame, extras):
    array = m.kinect(m.START, frame, STANDING[None])
    array.markers = [dataclasses.replace(array.markers[i], **e) for i, e in enumerate(extras)]

    used = [(k.header.frame_id, k.id, k.action, k.pose.position.z) for k in array.markers]
    for little_endian in (True, False):
        table = read(known_types().serialize_cdr(array, MARKER_ARRAY, little_endian=little_endian))
        frames = [table.text("header.frame_id", row) for row in range(len(table))]
        columns = [table.column(name) for name in ("id", "action", "pose.position.z") if frames]
        assert list(zip(frames, *columns, strict=True)) == used


def test_markers_that_are_cut_short_or_run_on_are_refused():
    data = m.serialize(m.kinect(m.START, "f", STANDING[None]))
    for damaged in (data + bytes(40), *(data[:size] for size in range(0, len(data) - 3, 97))):
        with pytest.raises(ValueError, match="definition"):
            read(damaged)


def test_big_endian_bytes_give_the_same_numbers():
    message = m.zed(1, "f", STANDING[None])
    data = known_types().serialize_cdr(message, message.__msgtype__, little_endian=False)
    (body,) = reader_from(known_types().fielddefs, message.__msgtype__)(bytes(data)).objects
    assert np.allclose(body.skeleton_3d.keypoints.reshape(70, 3)[m.ZED_SLOTS[2]], STANDING)
