"""Bags from older software, and in odd places."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.recordings.bag.definitions import DEFINITIONS
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from support import messages as m

CLIP = two_people_meeting(0.2)


def assert_reads(bag):
    read = [one.observation().poses for one in received_messages(bag, Rig(BODY_13, Settings()))]
    np.testing.assert_allclose(read, CLIP, atol=1e-6)


def write(path, messages):
    return m.write_bag(path, (("/body", m.START + i, x) for i, x in enumerate(messages)), "sqlite3")


def test_a_path_with_the_marks_of_a_uri(tmp_path, caplog):
    name = "take #2 50% a?b %41"
    bag = write(tmp_path / "bag", [m.cloud(m.START, "f", p) for p in CLIP]).rename(tmp_path / name)
    (bag / "bag.db3").rename(bag / f"{name}.db3")
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("bag.db3", f"'{name}.db3'"))
    assert_reads(bag)
    assert_reads(next(bag.glob("*.db3")))
    assert not caplog.text


def zed_38_sdk(poses):
    message = m.zed(m.START, "f", poses, 1, "zed_interfaces", label="Person")
    for body in message.objects:
        body.skeleton_2d, body.skeleton_3d = (
            replace(one, keypoints=one.keypoints[:34])
            for one in (body.skeleton_2d, body.skeleton_3d)
        )
    return message


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("tracker", ["kinect", "zed"])
def test_a_foxy_bag_with_the_messages_of_its_day(tmp_path, tracker, killed):
    foxy = get_typestore(Stores.ROS2_FOXY)
    if tracker == "kinect":
        today = then = [m.kinect(m.START, "f", poses) for poses in CLIP]
    else:
        today = [m.zed(m.START, "f", poses, 1, "zed_interfaces") for poses in CLIP]
        then = map(zed_38_sdk, CLIP)
        for name, text in DEFINITIONS.items():
            if name.startswith("zed_interfaces"):
                foxy.register(get_types_from_msg(text.replace("[70]", "[34]"), name))
    file = next(write(tmp_path / "bag", today).glob("*.db3"))
    with closing(sqlite3.connect(file)) as database:
        rows = [(bytes(foxy.serialize_cdr(x, x.__msgtype__)), i) for i, x in enumerate(then, 1)]
        database.executemany("UPDATE messages SET data = ? WHERE id = ?", rows)
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema")
    if killed:
        (file.parent / "metadata.yaml").unlink()
    assert_reads(file.parent if killed else file)
