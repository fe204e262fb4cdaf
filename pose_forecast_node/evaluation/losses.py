"""How often, and for how long, people were lost."""

from pose_forecast_node.perception.tracking.scene import Scene


class Losses:
    """Counts from a person's last sighting until they are seen again or released. Seconds."""

    def __init__(self) -> None:
        self.times, self.total, self.longest = 0, 0.0, 0.0
        self._followed: dict[int, float] = {}
        self._segment = 0

    def add(self, scene: Scene) -> None:
        # The end of a clip or a gap in a recording is not the tracker's loss.
        before = self._followed if scene.segment == self._segment else {}
        self._followed, self._segment = dict.fromkeys(scene.tracks.ids.tolist(), 0.0), scene.segment
        for person, seconds in zip(
            scene.lost.ids.tolist(), scene.lost.unseen_for.tolist(), strict=True
        ):
            if person in before:
                self.times += not before[person]
                self.total += seconds - before[person]
                self.longest, self._followed[person] = max(self.longest, seconds), seconds

    def merge(self, other: "Losses") -> None:
        self.times, self.total = self.times + other.times, self.total + other.total
        self.longest = max(self.longest, other.longest)

    def summary(self) -> dict[str, float]:
        return {
            "times": self.times,
            "total_s": round(self.total, 2),
            "longest_s": round(self.longest, 2),
        }

    def lines(self) -> list[str]:
        if not self.times:
            return []
        return [
            f"People were lost {self.times} time{'s' * (self.times > 1)}, for {self.total:.1f} s "
            f"in all and {self.longest:.1f} s at the longest. The lost are not scored."
        ]
