"""Finds everyone: a detector's boxes are tried for a skeleton, and each skeleton is then followed.

Cropping from the last frame's landmarks keeps both of two people who touch, which detecting
afresh does not. The search for newcomers takes a few steps in every frame, so that none is late.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.blazepose import BlazePose, Body
from pose_forecast_node.camera.boxes import BoxDetector, grid, overlap, share_within, within
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import Certainty, Person2d
from pose_forecast_node.observation import MAX_PEOPLE

MIN_PRESENCE, NEW_PRESENCE, SURE_PRESENCE = 0.2, 0.5, 0.9  # to be kept, taken up, and believed
MIN_SIDE = 4  # pixels
SAME_BOX, ITS_BOX = 0.5, 0.3  # overlap of a box with another, and with a skeleton's
PART_OF_SOMEONE = 0.45  # share of a box that known silhouettes cover
FADE = 0.8  # of a score, at each look that does not repeat it and each try that fails
REMEMBERED_LOOKS = 30


@dataclass(eq=False)
class _Candidate:
    """Something that was detected. It is followed while it has a body."""

    label: int
    box: Floats
    score: float
    """The detector's best of late."""
    body: Body | None = None
    crowded: bool = False
    """Whether its crop must hide the neighbours."""
    sightings: int = 0
    """Looks that detected it, with no whole round of looks missed between them."""
    misses: int = 0
    """Looks since the last of those."""
    tries: int = 0
    """Attempts at a skeleton, the last of which was in `tried_box`."""
    tried_box: Floats | None = None


class PersonFinder:
    """A `KeypointDetector` that follows each person from frame to frame."""

    def __init__(self, detector: BoxDetector, landmarks: BlazePose) -> None:
        self.detector, self._landmarks = detector, landmarks
        self._labels = itertools.count(1)
        self._rgb: Pixels = np.zeros((0, 0, 3), np.uint8)
        self._image: Floats = np.zeros(4)
        self._regions: Floats = np.zeros((0, 4))
        self._people: list[_Candidate] = []
        self._unproven: list[_Candidate] = []
        self._looks: Iterator[Iterator[None]] = iter(())
        self._look: Iterator[None] = iter(())
        self._searched, self._spare_tries = False, 0.0

    @property
    def backend(self) -> str:
        return self._landmarks.network.runner.name

    def find(self, rgb: Pixels) -> list[Person2d]:
        if rgb.shape != self._rgb.shape:
            self._start(rgb)
        elif not self._searched:
            self.search()
        self._rgb, self._searched = rgb, False
        self._follow()
        return [*self._with_skeletons(), *self._without_skeletons()]

    def search(self) -> None:
        """A step runs one network. A CPU's frame has time for three, less one for each person."""
        people = len(self._people)
        steps = max(3 - people, people // 2) if self.backend == "cpu" else MAX_PEOPLE
        self._searched = True
        if len(list(itertools.islice(self._look, steps))) < steps:
            self._look = next(self._looks, self._look)

    def _start(self, rgb: Pixels) -> None:
        """Searches the first frame to the end, since "nobody" must not mean "not looked yet"."""
        self._rgb, self._people, self._unproven = rgb, [], []
        self._image = np.array([0.0, 0, *rgb.shape[1::-1]])
        self._regions = self.detector.regions(*rgb.shape[1::-1])
        self._looks = map(self._look_at, itertools.cycle(self._regions))
        for look in itertools.islice(self._looks, 2 * len(self._regions)):
            self._spare_tries = np.inf
            list(look)
            self._follow()
        self._spare_tries, self._look = 0, next(self._looks)

    def _follow(self) -> None:
        before, self._people = self._followed(), []
        for person, last in before:
            near = [b for _, b in before if b is not last and overlap(b.box, last.box) > 0]
            person.crowded &= bool(near)
            body = self._landmarks.follow(self._rgb, last, person.crowded)
            lost = body.presence < MIN_PRESENCE or any(map(body.coincides, near))
            if lost and near and not person.crowded:
                person.crowded, body = True, self._landmarks.follow(self._rgb, last, True)
            # The landmark network can cling to a coat or a chair that someone has passed.
            unaided = person.score < self.detector.fair / 2
            gone = body.presence < (SURE_PRESENCE if unaided else MIN_PRESENCE)
            # With all else hidden, it also makes a small person out of a hat or a pair of legs.
            part = person.crowded and body.lies_on([b for b in near if b.size > body.size])
            if gone or part or any(body.coincides(other) for _, other in self._followed()):
                person.body = person.tried_box = None
                person.sightings, person.misses = 0, 1
                self._unproven.append(person)
            else:
                person.body, person.box = body, within(body.box, self._image)
                self._people.append(person)

    def _followed(self) -> list[tuple[_Candidate, Body]]:
        return [(person, person.body) for person in self._people if person.body]

    def _look_at(self, region: Floats) -> Iterator[None]:
        """Detects in one region, and tries the boxes that are worth it. Pauses between networks."""
        followed = self._followed()
        boxes, scores = yield from self.detector.detect(self._rgb, region)
        boxes = within(boxes, region)
        for person, body in followed:
            if share_within(box := within(body.box, self._image), region) > 0.7:
                best = scores[overlap(boxes, box) > ITS_BOX].max(initial=0)
                person.score = max(person.score * FADE, float(best))
        # Someone who is cut by the region's edge is whole in another region.
        margin = 0.02 * np.tile(region[2:] - region[:2], 2)
        cut = ((np.abs(boxes - region) < margin) & (region != self._image)).any(1)
        cut |= (boxes[:, 2:] - boxes[:, :2]).min(1) < MIN_SIDE
        new = ~cut & ~self._explained(boxes, [body for _, body in followed])
        self._note(boxes[new], scores[new])

        self._spare_tries += max(0.2, (len(followed) - 2) / 3)
        seen = [(self._promise(one), one) for one in self._unproven if not one.misses]
        for promise, candidate in sorted(seen, key=lambda pair: -pair[0]):
            routine = promise < self.detector.fair  # such boxes share a ration of tries
            if len(self._people) > MAX_PEOPLE or (routine and self._spare_tries < 1):
                break
            if not self._explained(candidate.box[None], [b for _, b in self._followed()])[0]:
                self._spare_tries -= routine
                yield from self._try(candidate)
        self._spare_tries = min(self._spare_tries, 1)

    def _explained(self, boxes: Floats, bodies: list[Body]) -> NDArray[np.bool_]:
        """Which boxes are of these bodies, or of a part of them."""
        points = grid(boxes, 6)
        same, covered = np.zeros(len(boxes), bool), np.zeros(points.shape[:-1], bool)
        for body in bodies:
            shared = overlap(boxes, within(body.box, self._image))
            same |= shared > SAME_BOX
            touching = (shared > 0) & ~same
            covered[touching] |= body.covers(points[touching])
        return np.asarray(same | (covered.mean((1, 2)) > PART_OF_SOMEONE))

    def _note(self, boxes: Floats, scores: Floats) -> None:
        known = self._unproven = [one for one in self._unproven if one.misses < REMEMBERED_LOOKS]
        for one in known:
            one.misses += 1
        overlaps = overlap(boxes[:, None], np.reshape([one.box for one in known], (-1, 4)))
        for box, score, shared in zip(boxes, scores, overlaps, strict=True):
            if shared.max(initial=0) < SAME_BOX:
                known.append(_Candidate(next(self._labels), box, score, sightings=1))
            elif (one := known[shared.argmax()]).misses:
                one.sightings = 1 + one.sightings * (one.misses <= len(self._regions))
                one.box, one.score, one.misses = box, max(one.score * FADE, score), 0

    def _promise(self, candidate: _Candidate) -> float:
        """Its score, less for lying over known people, and for each failed try in this place."""
        if candidate.tried_box is None or overlap(candidate.box, candidate.tried_box) < SAME_BOX:
            candidate.tries = 0
        return candidate.score * (1 - self._over_people(candidate.box)) * FADE**candidate.tries

    def _over_people(self, box: Floats) -> float:
        boxes = np.reshape([person.box for person in self._people], (-1, 4))
        return min(float(share_within(box, boxes).sum()), 0.8)

    def _try(self, candidate: _Candidate) -> Iterator[None]:
        yield
        body = self._landmarks.in_box(self._rgb, candidate.box, candidate.tries)
        candidate.tries, candidate.tried_box = candidate.tries + 1, candidate.box
        if body.presence < MIN_PRESENCE or any(body.coincides(b) for _, b in self._followed()):
            return
        if body.presence < SURE_PRESENCE:  # a likely newcomer is worth one late frame
            yield
        candidate.crowded = self._over_people(candidate.box) > 0
        body = self._landmarks.follow(self._rgb, body, candidate.crowded)
        box = within(body.box, self._image)
        clear = body.presence >= NEW_PRESENCE and overlap(box, candidate.box) > ITS_BOX
        if clear and not body.lies_on([other for _, other in self._followed()]):
            candidate.body, candidate.box = body, box
            self._unproven.remove(candidate)
            self._people.append(candidate)

    def _with_skeletons(self) -> Iterator[Person2d]:
        for person, body in self._followed():
            sure = body.presence >= SURE_PRESENCE and person.score >= self.detector.fair
            certainty = Certainty.SURE if sure else Certainty.LIKELY
            yield Person2d(person.label, body.keypoints, person.box, certainty)

    def _without_skeletons(self) -> Iterator[Person2d]:
        """Those who keep being detected. Only a box of a high score counts beside someone else."""
        reported: list[Floats] = []
        for one in sorted(self._unproven, key=lambda one: -one.score):
            if one.score < self.detector.fair:
                break
            if one.misses >= len(self._regions) or one.sightings < 2 or not one.tries:
                continue
            likely = one.score >= self.detector.likely
            if likely:
                apart = not self._explained(one.box[None], [b for _, b in self._followed()])[0]
            else:
                alone = all(overlap(one.box, box) < 0.1 for box in reported)
                apart = alone and self._over_people(one.box) < 0.2
            if apart:
                reported.append(one.box)
                certainty = Certainty.LIKELY if likely else Certainty.DOUBTFUL
                yield Person2d(one.label, np.zeros((13, 3)), one.box, certainty)
