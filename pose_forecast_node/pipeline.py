"""People in, forecasts out. The node and every command drive this one object."""

from collections.abc import Callable, Mapping

from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecast, Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.predictor import Predictor
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.learning.learning_file import model_for
from pose_forecast_node.learning.site import SiteLearning
from pose_forecast_node.observation import Observation
from pose_forecast_node.occupancy.occupancy import Occupancy
from pose_forecast_node.occupancy.presence import Presence
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.perception.tracking.people import People
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.settings import Settings, parse_settings

TUNABLE = frozenset(
    [
        "coverage",
        "horizon",
        "protective_distance",
        "stopping_time",
        "reaction_time",
        "robot_speed",
        "tool",
        "handover_links",
        "handover_speed",
        "handover_time",
    ]
)
__all__ = ["Pipeline", "Result", "load_forecaster"]


def load_forecaster(settings: Settings) -> Forecaster:
    return Forecaster.load(
        model_for(settings), backend=settings.backend, coverage=settings.coverage
    )


class Pipeline:
    """The four stages: source, people, forecast and occupancy. They know no wall clock or ROS."""

    def __init__(
        self, settings: Settings | None = None, forecaster: Forecaster | None = None
    ) -> None:
        self.settings = settings = settings or Settings()
        self.forecaster = forecaster = forecaster or load_forecaster(settings)
        self.source = Rig(forecaster.skeleton, settings)
        self.transforms = self.source.transforms
        self.robot = Robot(settings, self.transforms)
        self._presence = Presence(settings, self.robot.locate)
        shape = forecaster.skeleton, forecaster.info.history, FPS
        self.people = People(
            *shape, settings, self.robot.up, self._presence.judge, self.robot.locate
        )
        self.learning = SiteLearning(forecaster, settings)
        self.predictor = Predictor(forecaster, self.learning.refine)
        self.occupancy = Occupancy(forecaster.skeleton, settings, self.robot.locate)
        self.ahead: Callable[[Scene], Forecast | InputError | None] = lambda _: None
        """The network's answer for a scene, if `replay` has had it worked out already."""

    def step(self, observation: Observation, received_ns: int | None = None) -> Result | None:
        """One forecast. Raises InputError, with the reason, for a frame that must get none.

        `received_ns` is when the frame arrived, which stands in for a stamp of zero. With
        several input topics, a frame that only adds to the next forecast gives None.
        """
        received_ns = observation.stamp_ns if received_ns is None else received_ns
        try:
            if (scene := self.track(observation, received_ns)) is None:
                return None
            result = self.predictor.predict(scene, self.ahead(scene))
        except Exception as error:  # whatever the cause, these people have no forecast
            self.occupancy.refuse(len(observation.poses), error)
            self.people.refuse(len(observation.poses))
            raise
        self.occupancy.update(result)
        return result

    def track(self, observation: Observation, received_ns: int) -> Scene | None:
        """The first two stages of `step` alone."""
        measurement = self.source.read(observation, received_ns)
        return None if measurement is None else self.people.update(measurement)

    def tune(self, changes: Mapping[str, object]) -> None:
        """Changes settings while running. Raises InputError, and changes none, if any is bad."""
        if fixed := sorted(changes.keys() - TUNABLE):
            raise InputError(
                f"{fixed[0]} is read on configure. Deactivate and clean up the node first."
            )
        settings = parse_settings(changes, self.settings)
        self.robot.carry(settings.tool)
        if settings.coverage != self.settings.coverage:
            self.forecaster.set_coverage(settings.coverage)
            self.learning.learner.radii.set_coverage(settings.coverage)
        self.settings = self.occupancy.settings = self._presence.settings = settings

    def forget_lost(self) -> int:
        """An operator confirms that the lost have gone. Returns how many there were."""
        self.source.forget_refused()
        return self.people.forget_lost()

    def notes(self) -> list[str]:
        """What is being corrected, or cannot be, that the user had better fix at the sensor."""
        return self.source.notes() + self.people.gravity.notes() + self.learning.notes()
