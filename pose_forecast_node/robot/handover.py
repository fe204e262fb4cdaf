"""Letting the gripper meet one person's hands."""

import numpy as np

from pose_forecast_node._util.arrays import Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.occupancy.volume import balls_on_hands
from pose_forecast_node.robot.cover import Cover
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

REPEAT_NS = 2 * NANOSECONDS  # requests closer together than this are one request
HANDS_KNOWN_FOR = 0.2  # seconds after someone was last measured


class Handover:
    """Exempts `handover_links` against someone's forearms and hands, for `handover_time`."""

    def __init__(self) -> None:
        self._person, self._started_ns, self._asked_ns = -1, 0, 0

    def request(self, person: int, now_ns: int, settings: Settings) -> None:
        """A negative id ends it. Repeating a request never prolongs it."""
        repeated = self.running(now_ns, settings) or abs(now_ns - self._asked_ns) < REPEAT_NS
        if person != self._person or not repeated:
            self._person, self._started_ns = person, now_ns
        self._asked_ns = now_ns

    def running(self, now_ns: int, settings: Settings) -> bool:
        elapsed = (now_ns - self._started_ns) / NANOSECONDS
        return self._person >= 0 <= elapsed < settings.handover_time and bool(
            settings.handover_links
        )

    def exempt(self, cover: Cover, result: Result, skeleton: Skeleton, settings: Settings) -> Mask:
        """(N, B): the robot's spheres against the balls of `Volume.balls`."""
        if unknown := set(settings.exempt_links) - set(cover.links):
            raise InputError(
                f"Bad parameter handover_links: no sphere is on '{min(unknown)}'. "
                f"Choose from {', '.join(dict.fromkeys(cover.links))}."
            )
        partner = (result.person_ids == self._person) & (result.unseen_for <= HANDS_KNOWN_FOR)
        links = [link in settings.exempt_links for link in cover.links]
        return np.outer(links, np.outer(partner, balls_on_hands(skeleton)))
