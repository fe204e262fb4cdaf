import warnings

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.skeleton.upright import NotUprightWarning
from support.files import y_up
from support.streams import gliding

HISTORY = gliding(0.4)


@pytest.mark.parametrize(("signs", "axis"), [([1, 1, 1], "along y"), ([1, -1, -1], "along -y")])
def test_predict_says_so_if_z_may_not_be_up_and_still_answers(forecaster, signs, axis):
    with pytest.warns(NotUprightWarning, match=axis) as said:
        assert np.isfinite(forecaster.predict(y_up(HISTORY) * signs).positions).all()
    assert said[0].filename == __file__


def test_a_runner_and_someone_lying_beside_a_walker_pass(forecaster):
    runner = gliding(0.4, (6, 0, 0)) @ Rotation.from_euler("y", -55, degrees=True).as_matrix()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        forecaster.predict(runner)
        forecaster.predict(np.concatenate([y_up(HISTORY), HISTORY], 1))
