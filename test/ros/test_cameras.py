"""Several cameras, live."""

from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32

from support import messages as m
from support.cell import person


def test_a_camera_that_dies_never_frees_the_robot(peer):
    peer.start(input_topic="a,b", robot="odom:0.1")
    seen, scales = {"a": person(0.3)[None], "b": person(4)[None]}, []
    publishers = {name: peer.node.create_publisher(PointCloud2, name, 1) for name in seen}

    def publish():
        for name, poses in seen.items():
            now = peer.node.get_clock().now().nanoseconds
            publishers[name].publish(m.serialize(m.cloud(now, "odom", poses)))

    peer.node.create_timer(0.05, publish)
    peer.node.create_subscription(Float32, "pose_forecast/speed_scale", scales.append, 100)
    peer.until(lambda: scales and [len(f.person_ids) for f in peer.forecasts[-9:]] == [2] * 9)
    del seen["a"]
    peer.node.destroy_publisher(publishers["a"])
    assert peer.status("Its floor is not watched")[0] == 2
    peer.until(lambda: peer.forecasts[-1].unseen_for.max() > 2)
    assert {entry.name.split(": ")[1] for entry in peer.statuses} == {
        "forecast",
        "source a",
        "source b",
    }
    assert {scale.data for scale in scales} == {0}
