"""Saves and restores what was learned at a site."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FIRST_MODEL
from pose_forecast_node.learning.inherited import InheritedCorrection
from pose_forecast_node.learning.learner import SiteLearner
from pose_forecast_node.learning.memory import CAPACITY
from pose_forecast_node.learning.radii import KNOTS
from pose_forecast_node.runtime.model_file import read_model_file
from pose_forecast_node.settings import Settings

LEARNING_FORMAT = 2
MAX_FILE_BYTES = 1 << 30  # unpacked
DAMAGED = (OSError, LookupError, TypeError, ValueError, LinAlgError, zipfile.BadZipFile, zlib.error)
FIX = "Move it away, or name another learning_file."


def save_learning(path: Path, learner: SiteLearner, forecaster: Forecaster) -> None:
    snapshot(learner, forecaster)(path)


def snapshot(learner: SiteLearner, forecaster: Forecaster) -> Callable[[Path], None]:
    """Quickly copies what is known now. The function returned writes it, from any thread."""
    memory = learner.memory
    moments, order, situations = list(memory.moments), memory.order(), memory.situations.copy()
    values: dict[str, Any] = {
        "format": LEARNING_FORMAT,
        "model": forecaster.model.digest,
        "joints": forecaster.skeleton.joints,
        "coverage": forecaster.coverage,
        "counts": [learner.samples, learner.scored, learner.camera.samples],
        "usual_novelty": learner.usual_novelty,
        **{name: array.copy() for name, array in _arrays(learner).items()},
    }
    if learner.inherited:
        values |= learner.inherited.stored

    def write(path: Path) -> None:
        motion = np.frombuffer(b"".join([moments[slot] for slot in order]), memory.moment_type)
        with staged(path) as scratch, scratch.open("wb") as file:
            np.savez(file, motion=motion, situations=situations.T[order], **values)

    return write


def load_learning(path: Path, forecaster: Forecaster) -> SiteLearner:
    """What was learned with another model is refitted to this one, from the motion."""
    learner = SiteLearner(forecaster)
    with _opened(path) as saved:
        same_model = saved["model"] == forecaster.model.digest
        if saved["format"] > 1:
            _restore(learner, saved, forecaster, path, same_model=same_model)
        elif same_model:
            learner.recent_errors[:] = np.asarray_chkfinite(saved["recent_errors"])
            learner.samples = learner.scored = int(saved["samples"])
            if saved["coverage"] == forecaster.coverage:
                scale = np.maximum(np.asarray_chkfinite(saved["radius_scale"])[KNOTS], 1)
                learner.radii.widening[:] = np.log(scale)[:, None, None]
        else:
            raise InputError(
                f"{path} has format 1, and was learned with another model. "
                f"Use that model. Otherwise: {FIX}"
            )
        if same_model and "gram" in saved:
            usual = saved["usual_leverage" if saved["format"] > 1 else "usual_novelty"]
            size, outputs = forecaster.context_size, learner.kernel.weights.shape[1]
            gram, moments = (
                saved["gram"].reshape(size, size),
                saved["moments"].reshape(size, outputs),
            )
            learner.inherited = InheritedCorrection(
                gram, np.asarray_chkfinite(moments), float(np.asarray_chkfinite(usual))
            )
    return learner


def model_for(settings: Settings) -> str:
    """The `model` setting. If it is empty and the learning file needs our first model, that one."""
    path = Path(settings.learning_file).expanduser()
    if settings.model or not (settings.learn and path.is_file()):
        return settings.model
    with _opened(path) as saved:
        needed = "gram" in saved and saved["model"] == read_model_file(FIRST_MODEL).digest
    return str(FIRST_MODEL) if needed else ""


def _arrays(learner: SiteLearner) -> dict[str, Any]:
    return {
        "weights": learner.kernel.weights,
        "covariance": learner.kernel.covariance,
        "recent_errors": learner.recent_errors,
        "agreement": learner.camera.agreement,
        "error_counts": learner.radii.counts,
        "widening": learner.radii.widening,
    }


def _restore(
    learner: SiteLearner,
    saved: Mapping[str, Any],
    forecaster: Forecaster,
    path: Path,
    *,
    same_model: bool,
) -> None:
    motion, memory = saved["motion"][-CAPACITY:], learner.memory
    if tuple(saved["joints"]) != forecaster.skeleton.joints or motion.dtype != memory.moment_type:
        raise InputError(f"{path} was learned with other joints or another history length. {FIX}")
    learner.samples, scored, watched = map(int, saved["counts"])
    if not same_model:
        learner.refit(motion)
        return
    learner.scored, learner.camera.samples = scored, watched
    learner.usual_novelty = float(np.asarray_chkfinite(saved["usual_novelty"]))
    for name, array in _arrays(learner).items():
        if name != "widening" or saved["coverage"] == forecaster.coverage:
            array[:] = np.asarray_chkfinite(saved[name])
    learner.radii.refresh()
    np.linalg.cholesky(learner.kernel.covariance)  # else learning would fail, while running
    for moment, situation in zip(motion, np.asarray_chkfinite(saved["situations"]), strict=True):
        memory.add(moment.tobytes(), situation, proven=True)


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as saved:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError("it unpacks to over 1 GB")
            if saved["format"] > LEARNING_FORMAT:
                raise InputError(f"{path} is from a later release. Upgrade pose_forecast_node.")
            yield saved
    except InputError:
        raise
    except DAMAGED as error:
        raise InputError(f"{path} is not a readable learning file ({error}). {FIX}") from error
