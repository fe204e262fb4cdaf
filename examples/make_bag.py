"""Writes a bag of two synthetic people who meet, for when you have no recording of your own."""

import argparse
from pathlib import Path

from pose_forecast_node.messages import skeleton_cloud
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from pose_forecast_node.recordings.bag.writer import new_bag
from pose_forecast_node.recordings.stream import clip_observations
from pose_forecast_node.simulation.people import two_people_meeting

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("bag", type=Path, help="a folder to create")
with new_bag(parser.parse_args().bag) as write:
    for frame in clip_observations([two_people_meeting(20)]):
        write("/skeletons", frame.stamp_ns, skeleton_cloud.encode(BAG_FACTORY, frame))
