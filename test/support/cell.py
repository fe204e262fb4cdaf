"""The node's loop with no ROS: frames in, and what the robot is told out."""

from collections import defaultdict
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node.client import read_forecast
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation, ReceivedMessage, StampedTransform
from pose_forecast_node.outputs.loop import OutputLoop
from pose_forecast_node.recordings.replay import BagTransport
from pose_forecast_node.recordings.sequences import load_extractor
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13
from support import messages as m
from support.streams import pipeline_with, stamp

TOOL = (0.0, 0.0, 1.2)
_extractor = cache(lambda: load_extractor(Settings(), BODY_13))


def person(x, y=0.0):
    """Standing on the floor, facing +x."""
    return BODY_13.rest_pose + [x, y, 0.92]


class Cell:
    """An arm's tool stands at TOOL in odom. Each frame takes 40 ms."""

    def __init__(self, forecaster, *topics, **settings):
        self.pipeline = pipeline_with(forecaster, **{"robot": "tool0:0.1", **settings})
        self.heard, self.frames = defaultdict(list), 0
        self.transport = BagTransport(self._hear, {"forecast", "speed_scale", *topics})
        self.loop = OutputLoop(self.transport, self.pipeline, _extractor())
        self.link("odom", "tool0", TOOL)

    def _hear(self, topic, _, message):
        self.heard[topic.split("/")[-1]].append(message)

    def link(self, parent, child, at=(0, 0, 0), turn=None, static=True):
        pose = (*at, *(Rotation.identity() if turn is None else turn).as_quat())
        self.pipeline.transforms.add(StampedTransform(parent, child, self.now, pose), static=static)

    @property
    def now(self):
        return stamp(self.frames)

    @property
    def scale(self):
        return self.heard["speed_scale"][-1].data if self.heard["speed_scale"] else None

    @property
    def forecast(self):
        return read_forecast(self.heard["forecast"][-1])

    @property
    def status(self):
        return self.loop.status("")

    def wait(self, seconds):
        self.frames += 25 * seconds
        self.transport.advance(self.now)

    def receive(self, content, takes=0.04):
        """An observation or an error. Returns the speed scale after it."""
        self.transport.advance(self.now)
        self.loop.receive(ReceivedMessage(self.now, content, ""), self.transport.steady())
        self.wait(takes)
        return self.scale

    def message(self, message):
        decode = self.pipeline.source.decoder("", message.__msgtype__)
        try:
            return self.receive(decode(m.as_read(message)))
        except InputError as error:
            return self.receive(error)

    def see(self, *poses, labels=(), frame="odom", late=0.0, takes=0.04):
        poses = np.reshape(poses, (-1, 13, 3))
        return self.receive(Observation(self.now - round(late * 1e9), frame, poses, labels), takes)

    def watch(self, seconds, *poses, fps=25, **options):
        """The speed scale after each frame."""
        return [self.see(*poses, takes=1 / fps, **options) for _ in range(round(fps * seconds))]
