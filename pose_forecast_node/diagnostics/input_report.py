"""What `pose-forecast doctor` finds in a stream."""

from collections import deque

import numpy as np

from pose_forecast_node._util.drops import Drops
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS, Observation, ReceivedMessage
from pose_forecast_node.pipeline import Pipeline

SLOW = 14.0  # Hz
MOSTLY = 0.3


class InputReport:
    """Runs a stream through the first two stages, and says what to change."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._drops = Drops()
        self._origins: dict[str, None] = {}
        self._source_frame = self._frame = ""
        self._messages = self._unstamped = self._most_people = 0
        self._stamps: deque[int] = deque(maxlen=2000)
        self._unseen = np.zeros(len(pipeline.forecaster.skeleton))
        self.people_seen = 0

    def add(self, received: ReceivedMessage) -> None:
        self._origins[received.origin] = None
        self._messages += 1
        try:
            self._observe(received.observation(), received.received_ns)
        except InputError as error:
            self._drops.add(error)

    def _observe(self, observation: Observation, received_ns: int) -> None:
        if (measurement := self._pipeline.source.read(observation, received_ns)) is None:
            return
        scene = self._pipeline.people.update(measurement)
        self._stamps.append(scene.stamp_ns)
        unseen = np.isnan(scene.tracks.measured[..., 0])
        unseen = unseen[~unseen.all(1)]
        if len(unseen):
            self._source_frame, self._frame = observation.frame_id, scene.frame_id
            self._unstamped += observation.stamp_ns == 0
            self._most_people = max(self._most_people, len(unseen))
            self.people_seen += len(unseen)
            self._unseen += unseen.sum(0)

    def _rate(self) -> float:
        if len(self._stamps) < 2:
            return 0.0
        return NANOSECONDS / max(float(np.median(np.diff(self._stamps))), 1)

    def findings(self) -> dict[str, str]:
        forecaster, source = self._pipeline.forecaster, self._pipeline.source
        found = {
            "Input": ", ".join(self._origins),
            "Messages": f"{self._messages}, of which {self._drops.counts.total()} unusable",
            "Rate": f"{self._rate():.1f} Hz",
            "People": f"up to {self._most_people}",
        }
        if self.people_seen:
            up, moved = self._pipeline.people.gravity, self._frame != self._source_frame
            direction = f"({', '.join(f'{round(v, 2) + 0:.2f}' for v in up.up)})"
            tilt = (
                ""
                if up.measured_tilt is None
                else f"; the people are {up.measured_tilt:.0f} degrees from z"
            )
            found |= {
                "Frame": f"'{self._source_frame}'" + f", moved by TF to '{self._frame}'" * moved,
                "Up": f"{direction} in '{self._frame}'{tilt}",
                "Units": ", ".join(
                    one.transformer.units.unit or "unknown" for one in source.sources
                ),
                "Joints missing": f"{self._unseen.mean() / self.people_seen:.1%}",
            }
        return found | {"Backend": f"{forecaster.backend} ({forecaster.backend_reason})"}

    def advice(self) -> list[str]:
        advice = self._pipeline.notes() + self._drops.lines()
        if not self.people_seen:
            return [*advice, "Nobody was seen. Stand in view of the camera, and run this again."]
        if 0 < self._rate() < SLOW:
            advice.append(
                "The rate is low, which costs accuracy. Run the tracker at 15 Hz or more."
            )
        if self._unstamped:
            advice.append("Stamps are zero, so arrival times are used. Stamp with capture time.")
        joints = np.array(self._pipeline.forecaster.skeleton.joints)
        if hidden := joints[self._unseen > MOSTLY * self.people_seen].tolist():
            advice.append(
                f"Often unseen, so guessed: {', '.join(hidden)}. Move the camera if they matter."
            )
        if self._frame == self._source_frame and not self._pipeline.people.gravity.level_by_name:
            advice.append(
                f"'{self._frame}' is assumed to stand still. If it moves, publish TF to odom."
            )
        return advice

    def report(self) -> str:
        found = [f"{name:<16}{value}" for name, value in self.findings().items()]
        advice = [f"- {line}" for line in self.advice()]
        return "\n".join([*found, "", "To change:" if advice else "Nothing to change.", *advice])
