"""Runs the network ahead of `replay`, in another process and on many frames at once.

The outputs need TF and the robot as they were at each frame, so `replay` itself cannot track ahead.
The other process tracks the same recording, and a forecast of its is used if its input was ours.
"""

import itertools
import logging
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE
from typing import IO

from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.forecast.predictor import alike_scenes
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.pipeline import Pipeline

log = logging.getLogger(__name__)

# Frames. A short recording is not worth a process, and one takes a second or two to catch up.
STARTS_AT, USED_FROM = 300, 900

Scenes = Callable[[Pipeline], Iterator[Scene]]
Answer = tuple[bytes, Forecast | InputError]


class Lookahead(ExitStack):
    """Forecasts for a pipeline's scenes. Closing it ends the other process."""

    def __init__(self, pipeline: Pipeline, scenes: Scenes) -> None:
        """`scenes` must be picklable, and give those of the recording with a new pipeline."""
        super().__init__()
        self._job = scenes, pipeline.settings, pipeline.forecaster.model.path
        self.callback(setattr, pipeline, "ahead", pipeline.ahead)
        self._frames = itertools.count()
        self._answers: Iterator[Answer] = iter(())

    def take(self, scene: Scene) -> Forecast | InputError | None:
        """Call it with each scene in turn. None: the caller must run the network itself."""
        if (frame := next(self._frames)) == STARTS_AT:
            command = [sys.executable, "-c", f"import {__name__} as m; m.serve()"]
            with suppress(OSError):
                process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
                self.callback(self.enter_context(process).kill)
                assert process.stdin and process.stdout
                with process.stdin:
                    pickle.dump((*self._job, USED_FROM), process.stdin)
                self._answers = _received(process.stdout)
        if frame < USED_FROM:
            return None
        given, answer = next(self._answers, (None, None))
        return answer if given == _input_of(scene) else None


def serve() -> None:
    """The other process. A full pipe holds it one batch ahead."""
    scenes, settings, model, first = pickle.load(sys.stdin.buffer)
    pipeline = Pipeline(settings, Forecaster.load(model, backend="cpu", coverage=settings.coverage))
    for batch in alike_scenes(itertools.islice(scenes(pipeline), first, None), lambda scene: scene):
        answers = zip(map(_input_of, batch), pipeline.predictor.run_together(batch), strict=True)
        pickle.dump(list(answers), sys.stdout.buffer)
        sys.stdout.flush()


def _received(pipe: IO[bytes]) -> Iterator[Answer]:
    try:
        while True:
            yield from pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        log.warning("The process that ran the network ahead has ended, so the rest is slower.")


def _input_of(scene: Scene) -> bytes:
    tracks = scene.tracks
    parts = scene.to_gravity_frame(tracks.window), tracks.unseen, tracks.ages
    return b"".join(part.tobytes() for part in parts)
