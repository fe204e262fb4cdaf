"""Counts the frames that got no forecast, by reason."""

from collections import Counter

MAX_REASONS = 16


class Drops:
    """How many frames were dropped for each reason, and the latest reason."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.latest = ""

    def add(self, reason: object, count: int = 1) -> bool:
        """True the first time that a reason is given."""
        self.latest = text = str(reason)[:400]
        if text not in self.counts and len(self.counts) >= MAX_REASONS:
            text = "Other reasons."  # reasons quote frame names, of which there is no end
        self.counts[text] += count
        return self.counts[text] == count

    def lines(self) -> list[str]:
        return [f"{count} dropped: {reason}" for reason, count in self.counts.most_common()]
