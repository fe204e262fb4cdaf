"""The real node is killed, or cleaned up, while someone is beside the robot."""

from contextlib import closing

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from msgspec import json, structs
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32
from std_srvs.srv import Trigger

from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.tracking.roster import NOBODY
from pose_forecast_node.ros.presence_file import PresenceFile, read_roster
from support import messages as m
from support.cell import person


def test_someone_out_of_sight_holds_the_robot_through_a_kill_and_a_cleanup(peer, tmp_path):
    file, people, scales = tmp_path / "presence.json", [person(0.35)], []
    parameters = {"robot": "odom:0.1", "presence_file": file}
    publisher = peer.node.create_publisher(PointCloud2, "skeletons", 1)

    def publish():
        now = peer.node.get_clock().now().nanoseconds
        publisher.publish(m.serialize(m.cloud(now, "odom", person(0.35)[None][: len(people)])))

    def assert_held():
        since = peer.node.get_clock().now().nanoseconds
        peer.until(lambda: sum(forecast.stamp_ns > since for forecast in peer.forecasts) > 5)
        assert len(peer.forecasts[-1].person_ids) == 1
        assert not any(scale.data for scale in scales)

    peer.node.create_timer(0.05, publish)
    peer.node.create_subscription(Float32, "pose_forecast/speed_scale", scales.append, 100)
    peer.start(**parameters)
    peer.until(lambda: len(peer.forecasts) > 5 and scales)
    people.clear()
    peer.status("was lost near the robot")
    peer.process.kill()
    peer.process.wait()
    peer.start(**parameters)
    assert_held()

    for name in ("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"):
        if name == "CONFIGURE":
            file.unlink()  # a node that stays alive needs none
            peer.status("Not active")
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        assert peer.call(ChangeState, "change_state", transition=transition).success
    assert_held()
    assert peer.call(Trigger, "forget_lost").message == "Forgot 1 lost."
    peer.until(lambda: scales[-1].data == 1)


GOOD = json.encode(NOBODY)


@pytest.mark.parametrize(
    "data",
    [b"", b"{}", GOOD[:-3], GOOD.replace(b":1", b":2"), b"\x80\x04K\x01.", b"[" * 99999],
    ids=["empty", "foreign", "cut", "newer", "pickle", "deep"],
)
def test_a_damaged_file_is_not_nobody_and_stays_until_an_operator_says_so(peer, tmp_path, data):
    file = tmp_path / "presence.json"
    assert read_roster(file) == NOBODY
    file.write_bytes(data)
    rosters = [read_roster(file)]
    assert str(file) in rosters[0].fault
    PresenceFile(peer.node, file, lambda: rosters[-1]).close()
    assert file.read_bytes() == data
    with closing(PresenceFile(peer.node, file, lambda: rosters[-1])):
        rosters.append(NOBODY)
    assert read_roster(file) == NOBODY


def test_a_failed_write_is_reported_and_leaves_no_old_roster(peer, tmp_path, monkeypatch):
    def full(path):
        raise OSError(28, "No space left on device")

    file, rosters = tmp_path / "presence.json", [NOBODY]
    with closing(PresenceFile(peer.node, file, lambda: rosters[-1])) as keeper:
        monkeypatch.setattr("pose_forecast_node.ros.presence_file.staged", full)
        rosters.append(structs.replace(NOBODY, unlocalized=1))
    assert "No space left" in keeper.problem
    assert read_roster(file).fault
    with pytest.raises(InputError, match="Cannot write the presence_file"):
        PresenceFile(peer.node, file, lambda: NOBODY)
