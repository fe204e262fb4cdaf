"""Saves and restores what was learned at a site."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.learning.learner import SiteLearner

LEARNING_FORMAT = 1


def save_learning(path: Path, learner: SiteLearner, forecaster: Forecaster) -> None:
    with staged(path) as scratch, scratch.open("wb") as file:
        np.savez(
            file,
            format=LEARNING_FORMAT,
            model=forecaster.model.digest,
            coverage=forecaster.coverage,
            gram=learner.ridge.gram,
            moments=learner.ridge.moments,
            radius_scale=learner.radius_scale,
            recent_errors=learner.recent_errors,
            usual_novelty=learner.usual_novelty,
            samples=learner.samples,
        )


def load_learning(path: Path, forecaster: Forecaster) -> SiteLearner:
    learner = SiteLearner(forecaster)
    fix = "Move it away, or name another learning_file."
    try:
        with zipfile.ZipFile(path), np.load(path) as saved:
            if saved["format"] > LEARNING_FORMAT:
                raise InputError(f"{path} is from a later release. Upgrade pose_forecast_node.")
            if saved["model"] != forecaster.model.digest:
                raise InputError(f"{path} was learned with another model. {fix}")
            learner.ridge.gram[:], learner.ridge.moments[:] = saved["gram"], saved["moments"]
            learner.recent_errors[:], learner.samples = (
                saved["recent_errors"],
                int(saved["samples"]),
            )
            learner.usual_novelty = float(saved["usual_novelty"])
            if saved["coverage"] == forecaster.coverage:
                learner.radius_scale[:] = saved["radius_scale"]
        learner.ridge.refit()
    except InputError:
        raise
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable learning file ({error}). {fix}") from error
    return learner
