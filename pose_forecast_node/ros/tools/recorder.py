"""Records the people on the live topic, as the node would track them."""

import logging

import numpy as np
from msgspec import structs

from pose_forecast_node._util.drops import Drops
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.extractor import FeatureExtractor
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.observation import NANOSECONDS, ReceivedMessage
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.sequences import TrackLog
from pose_forecast_node.ros.tools.listener import listen
from pose_forecast_node.settings import Settings

log = logging.getLogger(__name__)


def record_people(
    settings: Settings, encoder: PoseEncoder, wait: float, seconds: float
) -> list[PoseSequence]:
    """Everyone seen in the `seconds` that start `wait` seconds after the first message."""
    pipeline = Pipeline(structs.replace(settings, backend="cpu"))  # it makes no forecast
    extractor = FeatureExtractor(encoder, pipeline.forecaster.skeleton, None)
    tracks, drops = TrackLog(), Drops()
    start_ns, recording = None, False

    def deliver(received: ReceivedMessage) -> None:
        nonlocal start_ns, recording
        if start_ns is None:
            start_ns = received.received_ns + round(wait * NANOSECONDS)
            log.info("Listening to %s. Get ready: recording starts in %g s.", received.origin, wait)
        if not recording and (recording := received.received_ns >= start_ns):
            log.info("Recording for %g s.", seconds)
        try:
            if measurement := pipeline.source.read(received.observation(), received.received_ns):
                now = extractor.extract(pipeline.people.update(measurement))
                if recording:
                    seen = np.isfinite(now.poses).all((1, 2))
                    tracks.add(received.received_ns, now.person_ids[seen], now.poses[seen])
        except InputError as error:
            drops.add(error)

    listen(pipeline.source, wait + seconds, deliver)
    for line in drops.lines():
        log.warning("%s", line)
    people = [
        PoseSequence.of(f"person {person}", times, poses, encoder)
        for _, person, times, poses in tracks.motions()
    ]
    if not people:
        raise InputError("Nobody was in view. Run pose-forecast doctor to see what arrives.")
    return people
