import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from pose_forecast_node.client import read_forecast, read_people
from pose_forecast_node.errors import InputError
from pose_forecast_node.outputs import features_cloud, forecast_cloud
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from pose_forecast_node.recordings.sequences import load_extractor
from pose_forecast_node.settings import Settings
from support.streams import STANDING, gliding, run


def test_the_pose_at_any_time(forecaster):
    result = replace(run(forecaster, gliding(0.04))[0], positions=gliding(1.04)[1:])
    forecast = read_forecast(forecast_cloud.encode(BAG_FACTORY, result))
    for seconds in (0, 0.01, 0.333, 1):
        assert np.allclose(forecast.at(seconds)[0], STANDING + [seconds, 0, 0], atol=1e-6)
    assert np.allclose(forecast.at(0.06)[1], result.radii[:2].mean(0))
    with pytest.raises(InputError, match="0 to 1 s"):
        forecast.at(1.1)


def test_features_come_back_by_name(forecaster):
    features = load_extractor(Settings(), forecaster.skeleton).extract(
        run(forecaster, gliding(0.04))[0].scene
    )
    people = read_people(features_cloud.encode(BAG_FACTORY, features))
    assert np.array_equal(people["embedding"], features.embeddings)
    assert people["person_id"].tolist() == [1]


def test_it_loads_no_runtime():
    script = (
        "import sys, pose_forecast_node.client; print({'onnxruntime', 'rclpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
