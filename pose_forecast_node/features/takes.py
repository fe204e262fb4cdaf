"""Making takes of a task: who performs it, when it runs, and whether it is recognised."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.sides import picture_sizes
from pose_forecast_node.features.tasks import MIN_WATCHED, TaskMatcher
from pose_forecast_node.skeleton.geometry import norm

JITTER = 0.12  # seconds; what is quicker than this does not count as movement
RIVAL = 0.5  # of the most that anyone moves
MAX_PERFORMERS = 3
STILL = 0.015  # metres in the embedding
STILL_SHARE = 0.1  # of the farthest that the performer gets from a pose
MARGIN = 0.4  # seconds kept before and after the movement
MIN_RECOGNISED, MAX_MISTAKEN = 0.25, 0.1  # shares of a take


def performers(people: Sequence[PoseSequence]) -> list[PoseSequence]:
    """Whoever moves most and for longest, and then any who come close to that."""
    movement = np.array([_movement(person) for person in people])
    ranked = np.argsort(-movement, kind="stable")[:MAX_PERFORMERS].tolist()
    return [people[index] for index in ranked if movement[index] >= RIVAL * movement.max()]


def _movement(person: PoseSequence) -> float:
    movement = float(norm(person.smoothed(JITTER).std(0))) * len(person)
    if person.keypoints is None:
        return movement
    # Someone small in the picture is in the background, and their keypoints jitter more.
    return movement * float(np.median(picture_sizes(person.keypoints)))


def moving_span(take: PoseSequence) -> tuple[float, float]:
    """The seconds at which the performer leaves their first pose, and reaches their last."""
    embeddings, ends = take.smoothed(JITTER), []
    for end in (0, -1):
        apart = norm(embeddings - embeddings[end])
        moved = take.times[apart > max(STILL, STILL_SHARE * float(apart.max()))]
        if not len(moved):
            raise InputError(f"{take.name} does not move, and a task is known by its movement.")
        ends.append(float(moved[end]))
    return min(ends) - MARGIN, max(ends) + MARGIN


class TakeScore(NamedTuple):
    """How one take fares against all the others. Shares are of its frames, from 0 to 1."""

    task: str
    take: PoseSequence
    recognised: float
    """NaN if its task has no other take."""
    mistaken: float
    mistaken_for: str
    """The other task that it was most often taken for, if any."""
    progress_error: float
    """The median while it was recognised, as a share of the task."""
    distance: float
    """The median fit of the best task, in the embedding's metres."""

    @property
    def missed(self) -> bool:
        return self.recognised < MIN_RECOGNISED

    @property
    def confused(self) -> bool:
        return self.mistaken > MAX_MISTAKEN


def leave_each_out(
    tasks: Mapping[str, Sequence[PoseSequence]], tolerance: float
) -> Iterator[TakeScore]:
    """Plays each take to a matcher that knows only the others, as the node would see it."""
    TaskMatcher(tasks, tolerance)  # refuses what the node would
    if sum(map(len, tasks.values())) < 2:
        raise InputError("There is one take, and nothing to check it against. Add another.")
    for task, takes in sorted(tasks.items()):
        for take in takes:
            others = {name: [t for t in some if t is not take] for name, some in tasks.items()}
            yield _score(task, take, TaskMatcher(others, tolerance), alone=len(takes) == 1)


def _score(task: str, take: PoseSequence, matcher: TaskMatcher, *, alone: bool) -> TakeScore:
    frames = zip(take.times.tolist(), take.embeddings[:, None], strict=True)
    answers = np.array([matcher.update(time, np.array([0]), one)[0] for time, one in frames])
    # The matcher names no task until it has watched for a while.
    counted = take.times >= min(take.times[0] + MIN_WATCHED, take.times[-1])
    found, progress, _, distances = answers[counted].T
    right = found == matcher.names.index(task)
    wrong = Counter(matcher.names[int(index)] for index in found[~right] if index >= 0)
    errors = abs(progress - np.linspace(0, 1, len(take))[counted])[right]
    return TakeScore(
        task,
        take,
        np.nan if alone else float(right.mean()),
        wrong.total() / len(found),
        max(wrong, key=wrong.__getitem__, default=""),
        float(np.median(errors)) if right.any() else np.nan,
        float(np.median(distances)),
    )
