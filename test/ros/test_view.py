"""The live view in a real browser, of the real node."""

import signal
import subprocess
import sys

import numpy as np
from sensor_msgs.msg import JointState, PointCloud2

from pose_forecast_node.simulation import arm as ur5e
from support import messages as m
from support.browser import BLANK, FIND, LOST, NOW, STOPPED_ARM, chromium, opened
from support.streams import STANDING


def test_the_view_shows_the_lost_and_the_arm_and_says_when_it_is_not_live(peer, tmp_path):
    far = np.array([25.0, 0, 0])
    (tmp_path / "arm.urdf").write_text(ur5e.urdf(tuple(far + [1.3, 0.5, 0.8]), 0))
    peer.start(robot=tmp_path / "arm.urdf")
    people = [STANDING + far, STANDING + far + [-2, 0, 0]]
    skeletons = peer.node.create_publisher(PointCloud2, "skeletons", 1)
    joints = peer.node.create_publisher(JointState, "joint_states", 1)

    def publish():
        state = JointState(name=ur5e.JOINTS, position=[0.0, -1.5, 1.0, 0.0, 0.0, 0.0])
        state.header.stamp = (now := peer.node.get_clock().now()).to_msg()
        joints.publish(state)
        skeletons.publish(m.serialize(m.cloud(now.nanoseconds, "world", np.array(people))))

    peer.node.create_timer(0.08, publish)
    topic = f"{peer.namespace}/pose_forecast/forecast"
    command = [sys.executable, "-m", "pose_forecast_node", "view", "--topic", topic, "--port", "0"]
    command += ["--base-frame", "world"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            url = viewer.stdout.readline().split()[-1]
            with chromium() as browser, opened(browser, url) as page:

                def says(text):
                    peer.until(lambda: text in page.inner_text("header"))

                def says_while_stalled(process, text):
                    process.send_signal(signal.SIGSTOP)
                    try:
                        says(text)
                        peer.until(lambda: page.evaluate(BLANK))
                    finally:
                        process.send_signal(signal.SIGCONT)

                says("Live: 2 in view.")
                peer.until(lambda: len(peer.forecasts) > 10)
                del people[0]  # who stood beside the arm
                says("Live: 1 in view, 1 lost.")
                says("Speed scale: 0%")
                for color in (NOW, LOST, STOPPED_ARM):
                    peer.until(lambda color=color: page.evaluate(FIND, color))

                assert page.evaluate("state.base.value.axes[3]") == [0, 0, 0]

                says_while_stalled(peer.process, "The node has stopped, or cannot see")
                says("Live:")
                says_while_stalled(viewer, "The viewer does not answer")
                says("Live:")
                peer.process.kill()
                peer.process = viewer  # what `until` needs alive
                says("The node has stopped, or cannot see")
                viewer.terminate()
                page.wait_for_selector("text=The viewer does not answer")
        finally:
            viewer.terminate()
