"""The speed scale, sent to drivers that keep the last value that they were given."""

import math

from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs.transport import Fallback, Transport
from pose_forecast_node.settings import Settings

FACTOR, SLIDER = "control_msgs/msg/SpeedScalingFactor", "ur_msgs/srv/SetSpeedSliderFraction"
TRIGGER = "std_srvs/srv/Trigger"
SILENCE, DEATH = 0.2, 2.0  # seconds without a scale, until the watchdog stops the arm; pauses it
SLIDER_STEP = 0.01  # also the least that the driver accepts
RESEND = 0.5  # seconds; the watchdog or the teach pendant may have moved the slider


class ScaledController:
    """ros2_control's joint trajectory controller."""

    problem = ""

    def __init__(self, transport: Transport, settings: Settings) -> None:
        self._make, topic = (
            transport.factory.make,
            f"{settings.scaled_controller}/speed_scaling_input",
        )
        # The controller's subscription is transient local, and hears no other kind.
        self._publisher = transport.publisher(topic, FACTOR, 1, latched=True)
        self._unheard = f"Nothing listens on {topic}. Check the scaled_controller parameter."
        self.fallbacks = [Fallback(topic, FACTOR, {"factor": 0.0}, SILENCE)]

    def send(self, scale: float, settings: Settings) -> None:
        self._publisher.publish(self._make(FACTOR, factor=scale))
        self.problem = "" if self._publisher.get_subscription_count() else self._unheard


class SpeedSlider:
    """The speed slider of a Universal Robots arm. At its lowest, the arm still crawls."""

    def __init__(self, transport: Transport, settings: Settings) -> None:
        self._steady, self._name = transport.steady, settings.ur_slider
        self._slider = transport.client(self._name, SLIDER)
        self._pause = transport.client(settings.ur_pause, TRIGGER) if settings.ur_pause else None
        self.fallbacks = [
            Fallback(self._name, SLIDER, {"speed_slider_fraction": SLIDER_STEP}, SILENCE)
        ]
        self.fallbacks += [Fallback(settings.ur_pause, TRIGGER, {}, DEATH)] * bool(self._pause)
        self._wanted = self._sent = 0.0
        self._sent_at, self._waiting, self._refused = -math.inf, False, False
        self._moved_at: float | None = None

    @property
    def problem(self) -> str:
        if not self._slider.ready():
            return f"There is no service {self._name}. Check the ur_slider parameter."
        if self._pause and not self._pause.ready():
            return "The service that ur_pause names is missing, so the arm cannot be stopped."
        return f"{self._name} has refused the speed scale." * self._refused

    def send(self, scale: float, settings: Settings) -> None:
        self._wanted, now = (
            max(math.floor(scale / SLIDER_STEP) * SLIDER_STEP, SLIDER_STEP),
            self._steady(),
        )
        self._call()
        # Stopped for this long, it may have crawled through half of the protective distance.
        crawl = settings.protective_distance / 2 / (SLIDER_STEP * settings.robot_speed)
        if scale:
            self._moved_at = now
        elif self._pause and self._moved_at is not None and now - self._moved_at > crawl:
            self._moved_at = None if self._pause.call({}) else self._moved_at

    def _call(self) -> None:
        """One at a time: the driver takes 50 ms for each, and a queue would delay a stop."""
        due = self._steady() - self._sent_at > RESEND
        if due or (self._wanted != self._sent and not self._waiting):
            self._waiting = self._slider.call(
                {"speed_slider_fraction": self._wanted}, self._on_answer
            )
            if self._waiting:
                self._sent, self._sent_at = self._wanted, self._steady()

    def _on_answer(self, response: Message) -> None:
        self._waiting, self._refused = False, not response.success
        self._call()


def drivers_for(transport: Transport, settings: Settings) -> list[ScaledController | SpeedSlider]:
    kinds = ((ScaledController, settings.scaled_controller), (SpeedSlider, settings.ur_slider))
    return [kind(transport, settings) for kind, name in kinds if name]
