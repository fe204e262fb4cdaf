import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode

from pose_forecast_node.errors import RecordingError
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.recordings.bag.salvage import storage_files
from pose_forecast_node.recordings.bag.typestore import known_types
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from support import messages as m
from support.streams import pipeline_with, run

CLIP = two_people_meeting(2, 30)
ZED = list(m.session("zed", CLIP))


@pytest.fixture(scope="module")
def check(forecaster):
    """Asserts that a bag gives the forecasts of the clip, or of its start. Returns how many."""
    expected = run(forecaster, CLIP, 30)

    def forecasts_of(path, **settings):
        results = [
            result for _, result in run_recording(path, pipeline_with(forecaster, **settings))
        ]
        for result, reference in zip(results, expected, strict=False):
            assert (result.scene.frame_id, result.scene.stamp_ns) == (
                "base_link",
                reference.scene.stamp_ns,
            )
            assert np.abs(result.positions - reference.positions).max() < 1e-3
        return len(results)

    return forecasts_of


@pytest.mark.parametrize("tracker", m.TRACKERS)
def test_every_tracker_is_found_and_gives_the_same_forecasts(tmp_path, check, tracker):
    assert check(m.write_bag(tmp_path / "bag", m.session(tracker, CLIP))) == 60


@pytest.mark.parametrize(
    ("storage", "mode"),
    [
        ("mcap", None),
        ("sqlite3", None),
        ("mcap", "STORAGE"),
        ("sqlite3", "MESSAGE"),
        ("sqlite3", "FILE"),
        ("mcap", "FILE"),
    ],
)
def test_a_folder_a_bare_file_and_a_folder_without_metadata(tmp_path, check, storage, mode):
    bag = m.write_bag(
        tmp_path / "bag", ZED, storage, mode and (CompressionMode[mode], CompressionFormat.ZSTD)
    )
    assert check(bag) == check(next(bag.glob("bag.*"))) == 60
    (bag / "metadata.yaml").unlink()
    assert check(bag) == 60


@pytest.mark.parametrize("killed", [False, True])
def test_a_split_bag_is_read_in_order(tmp_path, check, killed):
    bag, names = m.write_bag(tmp_path / "bag", ZED), [f"bag_{index}.mcap" for index in range(13)]
    for index, name in enumerate(names):
        part = m.write_bag(tmp_path / str(index), ZED[5 * index : 5 * index + 5])
        shutil.move(next(part.glob("*.mcap")), bag / name)
    (bag / "bag.mcap").unlink()
    metadata = bag / "metadata.yaml"
    metadata.write_text(
        metadata.read_text().replace("  - bag.mcap\n", "".join(f"  - {n}\n" for n in names))
    )
    if killed:
        metadata.unlink()
    assert check(bag) == 60


@pytest.mark.parametrize(("storage", "least"), [("mcap", 43), ("sqlite3", 35)])
def test_a_cut_file_gives_what_is_left_and_says_so(tmp_path, check, caplog, storage, least):
    file = next(m.write_bag(tmp_path / "bag", ZED, storage).glob("bag.*"))
    cut = file.read_bytes()[: file.stat().st_size * 3 // 4]
    file.write_bytes(cut)
    assert least <= check(file.parent) < 60
    assert "The rest of that file is lost" in caplog.text
    assert file.read_bytes() == cut


def test_messages_still_in_the_write_ahead_log_are_read(tmp_path, check):
    file = next(m.write_bag(tmp_path / "live", ZED[:11], "sqlite3").glob("*.db3"))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = [(time, m.serialize(message)) for _, time, message in ZED[11:]]
        database.executemany(
            "INSERT INTO messages (topic_id, timestamp, data) VALUES (2, ?, ?)", rows
        )
        database.commit()
        shutil.copytree(file.parent, tmp_path / "killed")
    assert check(tmp_path / "killed") == 60


def test_a_humble_bag_has_no_type_definitions(tmp_path, check):
    file = next(m.write_bag(tmp_path / "bag", ZED, "sqlite3").glob("*.db3"))
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    assert check(file) == 60


def test_a_ros_1_bag(tmp_path, check):
    types = known_types()
    with rosbag1.Writer(tmp_path / "old.bag") as bag:
        connections = {}
        for topic, time, message in ZED:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=types)
            bag.write(connections[topic], time, types.serialize_ros1(message, kind))
    assert check(tmp_path / "old.bag") == 60


def test_several_likely_topics_must_be_chosen_from(tmp_path, check):
    both = [*ZED, ("/second/skeletons", ZED[-1][1], ZED[-1][2])]
    bag = m.write_bag(tmp_path / "bag", both)
    with pytest.raises(RecordingError, match="Choose with --topic"):
        check(bag)
    assert check(bag, input_topic=ZED[1][0]) == 60
    with pytest.raises(RecordingError, match="nothing on /nope"):
        check(bag, input_topic="/nope")


def test_a_bag_with_no_skeletons_lists_what_it_has(tmp_path, check):
    with pytest.raises(RecordingError, match=r"holds no skeletons\. It has: /tf_static"):
        check(m.write_bag(tmp_path / "bag", ZED[:1]))


def test_a_lidar_is_not_skeletons(tmp_path, check):
    scan = [("/points", m.START, m.cloud(m.START, "f", np.ones((1, 9000, 3))))]
    with pytest.raises(RecordingError, match=r"no usable skeletons.*over 8192 points"):
        check(m.write_bag(tmp_path / "bag", scan))


@pytest.mark.parametrize("name", ["junk.mcap", "junk.db3", "junk.bag", "junk.txt", "junk.npz"])
def test_junk_and_missing_files(tmp_path, check, name):
    with pytest.raises(RecordingError, match="Check the path"):
        check(tmp_path / name)
    (tmp_path / name).write_text("not a recording")
    with pytest.raises(RecordingError, match=name):
        check(tmp_path / name)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_wherever_a_file_is_cut_no_message_comes_out_changed(tmp_path, storage):
    clip = two_people_meeting(1, 30).astype("f4")
    sent = [("/skeletons", m.START + i, m.cloud(m.START + i, "f", p)) for i, p in enumerate(clip)]
    (file,) = storage_files(m.write_bag(tmp_path / "bag", sent, storage))
    whole, counts = file.read_bytes(), set()
    for size in range(len(whole) - 1, len(whole) - 20_000, -397):
        file.write_bytes(whole[:size])
        read = [a.observation().poses for a in received_messages(file, Rig(BODY_13, Settings()))]
        assert np.array_equal(read, clip[: len(read)])
        counts.add(len(read))
    assert len(counts) > 3
