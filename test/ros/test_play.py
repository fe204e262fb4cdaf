"""A played bag gives the node its depth too."""

import subprocess
import sys

import numpy as np

from pose_forecast_node.messages import depth_image, skeleton_cloud, tf
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from support.depth import Room, body, walk
from support.messages import write_bag


def test_someone_whom_only_depth_shows_is_found_where_they_are(peer, env, forecaster, tmp_path):
    room, place = Room(forecaster, 0), (-0.5, 0)
    bag = [("/tf_static", room.now - 9, tf.encode(BAG_FACTORY, [room.links["optical"]], room.now))]
    # With long waits, so that a busy machine may skip frames.
    for poses in [[]] * 45 + [[pose] for pose in walk((-0.5, 1), place)] + [[body(place)]] * 30:
        seen = room.observe(*poses)
        image = depth_image.encode(BAG_FACTORY, seen.depth)
        bag.append(("/cam/skeletons/coarse_depth", seen.stamp_ns - 1, image))
        bag.append(("/cam/skeletons", seen.stamp_ns, skeleton_cloud.encode(BAG_FACTORY, seen)))
    peer.start(env)
    play = ["play", write_bag(tmp_path / "bag", bag), "--to", f"{peer.namespace}/skeletons"]
    with subprocess.Popen([sys.executable, "-m", "pose_forecast_node", *play], env=env) as player:
        peer.until(lambda: player.poll() is not None, 60)
    assert player.returncode == 0
    assert peer.forecasts[-1].frame_id == "odom"
    assert np.allclose(peer.forecasts[-1].positions[0].mean(1)[:, :2], [place], atol=0.4)
    assert len(peer.forecasts[-1].person_ids) == 1
