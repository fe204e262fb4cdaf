"""Driving the pipeline from arrays."""

import numpy as np

from pose_forecast_node.observation import Observation
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13
from support.messages import START

STANDING = BODY_13.rest_pose + np.array([1.0, 0.5, 0.92])


def gliding(seconds, velocity=(1.0, 0, 0), start=(0, 0, 0), fps=25):
    """(frames, 1, 13, 3): one pose at a constant velocity, so every right value is known."""
    times = np.arange(round(seconds * fps)) / fps
    return STANDING + np.array(start) + times[:, None, None, None] * np.array(velocity, float)


def stamp(index, fps=25):
    return START + round(index * 1e9 / fps)


def pipeline_with(forecaster, **settings):
    return Pipeline(Settings(**{"learn": False, **settings}), forecaster)


def run(forecaster, frames, fps=25, frame="world", labels=None, pipeline=None, **settings):
    pipeline = pipeline or pipeline_with(forecaster, **settings)
    return [
        pipeline.step(
            Observation(stamp(i, fps), frame, np.asarray(poses), tuple(labels[i]) if labels else ())
        )
        for i, poses in enumerate(frames)
    ]
