"""Whether a method's radii kept their promise, on every recording and at every horizon."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pose_forecast_node.evaluation.recording import ScoredRecording


class Verdict(NamedTuple):
    """A short answer to "can the radii be trusted?", and its grounds."""

    level: Literal["kept", "unsure", "missed"]
    answer: str
    reason: str


def misses(share: float, promised: float, times: float = 2) -> bool:
    """Whether a share, as it is printed, leaves out over so many times as much as promised."""
    return 1 - round(share, 3) > times * (1 - promised) + 1e-9


def judge_radii(inputs: Sequence[ScoredRecording], promised: float) -> dict[str, Verdict]:
    """Of each method that has radii. The worst recording decides, since pooling would hide it."""
    scores = inputs[0].card.scores()
    return {key: _judge(key, inputs, promised) for key in scores if "coverage" in scores[key]}


def _judge(key: str, inputs: Sequence[ScoredRecording], promised: float) -> Verdict:
    lowest = sorted((*_lowest(scored, key), scored.name) for scored in inputs)
    places = [
        f"{share:.1%} at {seconds:g} s" + f" on {name}" * (len(inputs) > 1)
        for share, seconds, name in lowest
    ]
    missed, under = (sum(misses(s, promised, times) for s, *_ in lowest) for times in (2, 1))
    promise = f"{100 * promised:g}%"

    def shortfall(count: int) -> str:
        others = f" They fell short on {count} of {len(inputs)} recordings." * (count > 1)
        return f"They promise {promise} of joints, but held {places[0]}.{others}"

    if missed:
        return Verdict("missed", "No", shortfall(missed))
    # Errors within a second of each other are much alike, so each second is about one trial.
    seconds, needed = sum(scored.person_seconds for scored in inputs), 1 / (1 - promised)
    if seconds < needed:
        reason = f"Testing {promise} takes {needed:.0f} s of motion, and this has {int(seconds)} s."
        return Verdict("unsure", "Too short to tell", f"{reason} The lowest was {places[0]}.")
    if under:
        return Verdict("unsure", "Nearly", shortfall(under))
    return Verdict("kept", "Yes", f"They promise {promise} of joints; the lowest was {places[0]}.")


def _lowest(scored: ScoredRecording, key: str) -> tuple[float, float]:
    """The coverage, and its horizon in seconds."""
    shares = scored.card.scores()[key]["coverage"]
    return min((share, int(ms) / 1000) for ms, share in shares.items() if share is not None)
