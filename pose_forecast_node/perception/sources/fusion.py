"""Several cameras' views of the same people, as one pose each.

Cameras disagree about where a joint is, but not about how it moves. So a fused joint moves as its
views do, and only drifts toward their mean. A camera that joins or drops out then moves nobody.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.observation import MAX_PEOPLE
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.geometry import (
    median_seen,
    moves_toward,
    nan_as_zero,
    norm,
    pose_distances,
    transformed,
)

MATCH_GATE = 0.6  # metres between a detection and whom it can be
DUPLICATE = 0.35  # metres between two people who may be one, if no camera has ever seen both
STAND_IN_TIME = 0.2  # seconds that someone must last, who appeared just as another vanished
KEPT_FOR = 1.0  # seconds without any view, after which it is for the tracker to know them again
DRIFT_TIME, MAX_FROM_MEAN = 2.0, 0.25  # seconds and metres, toward and from the mean of the views
LIMB_LAG = 0.08  # seconds for which a limb's swing can be extrapolated
STALE_LAG = 0.04  # seconds of lag at which a view counts half
MIN_JITTER, SURPRISE = 0.008, 0.05  # metres in a frame
TRUNK_WIDTH, BEHIND_TRUNK = 0.2, 0.3  # metres, and the weight of a joint that it hides
SWAP_TIME = 1.0  # seconds over which evidence that left and right are exchanged is gathered


class Fused(NamedTuple):
    """P people at one moment, seen by S sources."""

    poses: Floats
    """(P, J, 3), NaN where no source sees."""
    labels: tuple[int, ...]
    lags: Floats
    """(P,) seconds since the newest view."""
    seen_by: Mask
    """(P, S)"""
    duplicates: tuple[int, ...]


class Fusion:
    """Takes each source's detections in one frame with z up, in metres and on one clock."""

    def __init__(self, anatomy: Anatomy, sources: int) -> None:
        self._anatomy, self._skeleton = anatomy, anatomy.skeleton
        joints, self._labels = len(anatomy.skeleton), itertools.count(1)
        fields = [
            ("label", np.int64),
            ("distinct_from", object),
            ("time", float),
            ("seen_at", float),
            ("swap_evidence", float),
            ("stand_in_since", float),  # NaN for anyone who is taken to be real
            ("pose", float, (joints, 3)),
            ("velocity", float, (joints, 3)),
            ("body_velocity", float, 3),
            ("view", float, (sources, joints, 3)),
            ("view_time", float, (sources,)),
            ("view_velocity", float, (sources, joints, 3)),
            ("view_as_used", float, (sources, joints, 3)),
            ("variance", float, (sources, joints)),
            ("swapped", bool, (sources,)),
        ]
        self._people = np.empty(0, np.dtype(fields, align=True))

    def add(self, source: int, time: float, detections: Floats) -> None:
        """Replaces that source's views with detections (D, J, 3), each of which has a joint."""
        rows, columns = self._associate(source, time, detections)
        if len(columns) < len(detections):
            vanished = np.delete(self._people["view"][:, source, :, 0], rows, 0)
            new = np.delete(np.arange(len(detections)), columns)
            rows = np.append(rows, len(self._people) + np.arange(len(new)))
            columns = np.append(columns, new)
            self._admit(time, detections[new], stand_in=not np.isnan(vanished).all())
        people = self._people
        views = np.full(people["pose"].shape, np.nan)
        views[rows] = detections[columns]
        views = self._unswapped(source, views)

        step = np.maximum(time - people["view_time"][:, source], 1e-3)[:, None, None]
        velocity = people["view_velocity"][:, source]
        surprise = views - people["view"][:, source] - velocity * step
        continued = ~np.isnan(surprise)
        velocity += np.minimum(step / 0.07, 1) * _within(surprise, 0.15) / step
        np.copyto(velocity, people["velocity"], where=~continued)
        variance = people["variance"][:, source]
        change = 0.1 * (np.minimum(norm(surprise), 0.15) ** 2 - variance)
        np.add(variance, change, out=variance, where=continued[..., 0])
        people["view"][:, source], people["view_time"][:, source] = views, time
        if len(rows) > 1:
            together = people["label"][rows].tolist()
            for known in people["distinct_from"][rows]:
                known.update(together)

    def follow(self, source: int, jump: Floats, detections: Floats) -> bool:
        """Moves everyone by a step (4, 4) in TF, if that source's detections have stepped so."""
        people = self._people
        own = people["view"][:, source]
        if followed := moves_toward(jump, np.where(np.isnan(own), people["pose"], own), detections):
            for name in ("pose", "view", "view_as_used"):
                people[name] = transformed(people[name], jump)
        return followed

    def fuse(self, time: float, live: Mask, cameras: Floats) -> Fused:
        """`live` is (S,). `cameras` is (S, 3): where each is, or NaN."""
        self._people["view"][:, ~live] = np.nan
        duplicates = self._tidy(time)
        people = self._people
        lag = time - people["view_time"]
        swing = _within(lag, LIMB_LAG)
        carried = (lag - swing)[..., None] * people["body_velocity"][:, None]
        views = (
            people["view"] + people["view_velocity"] * swing[..., None, None] + carried[:, :, None]
        )
        seen = ~np.isnan(views[..., 0])
        weights = seen * self._visibility(cameras) / (people["variance"] + MIN_JITTER**2)
        weights /= 1 + (lag[..., None] / STALE_LAG) ** 2
        self._advance(time, views, weights)

        seen_by = seen.any(2)
        newest = np.where(seen_by, people["view_time"], -np.inf).max(1)
        present = seen_by.any(1) & (newest != people["stand_in_since"])
        people["stand_in_since"][newest - people["stand_in_since"] > STAND_IN_TIME] = np.nan
        people["seen_at"][present] = time
        return Fused(
            np.where(seen.any(1)[..., None], people["pose"], np.nan)[present],
            tuple(people["label"][present].tolist()),
            np.maximum(time - newest, 0)[present],
            seen_by[present],
            duplicates,
        )

    def _advance(self, time: float, views: Floats, weights: Floats) -> None:
        people = self._people
        step = np.maximum(time - people["time"], 1e-3)[:, None, None]
        moves = views - people["view_as_used"]
        # One camera changing its mind about a joint is not a move, if another sees none.
        surprise = norm(moves - (people["velocity"] * step)[:, None])
        move = _mean(moves, weights / (1 + (surprise / SURPRISE) ** 2) ** 2)
        target = _mean(views, weights)
        offset = people["pose"] + move - target
        if (unmoved := np.isnan(offset)).any():
            # What has no view, or only a new one, goes with the rest of the body.
            body = median_seen(move.swapaxes(1, 2))[:, None]
            body = np.where(np.isnan(body), people["body_velocity"][:, None] * step, body)
            move = np.where(unmoved, body, move)
            shared = median_seen(offset.swapaxes(1, 2))[:, None]
            offset = np.where(unmoved, shared, offset)
            offset = np.where(np.isnan(offset), people["pose"] + move - target, offset)
        kept = np.minimum(
            np.exp(-step / DRIFT_TIME), MAX_FROM_MEAN / (norm(offset)[..., None] + 1e-9)
        )
        people["pose"] = np.where(np.isnan(target), people["pose"] + move, target + offset * kept)
        # From the views' own frames: `move` holds our extrapolation, and would feed on itself.
        measured = _mean(people["view_velocity"] + 0 * views, weights)
        body = nan_as_zero(median_seen(measured.swapaxes(1, 2)) - people["body_velocity"])
        people["body_velocity"] += np.minimum(step[:, 0] / 0.1, 1) * body
        people["velocity"] = np.where(
            np.isnan(measured), people["body_velocity"][:, None], measured
        )
        people["view_as_used"], people["time"] = views, time
        if people["swapped"].any():
            self._weigh_swaps(step[:, 0, 0], weights.sum(2) > 0)

    def _associate(self, source: int, time: float, detections: Floats) -> tuple[Ints, Ints]:
        people = self._people
        # A camera's own last view has its bias, so it tells two close people apart best.
        own = people["view"][:, source]
        expected = np.where(np.isnan(own), people["pose"], own)
        since = np.where(
            np.isnan(own[..., 0]), people["time"][:, None], people["view_time"][:, source, None]
        )
        expected += _within(time - since, 0.5)[..., None] * people["body_velocity"][:, None]
        distances = pose_distances(self._skeleton, expected, detections)
        # Squared, so that a shift which all detections share does not change who is who.
        rows, columns = linear_sum_assignment(np.minimum(distances, MATCH_GATE) ** 2)
        # Two people who were taken for one are told apart again as their views part.
        moved = _within(time - people["time"], 0.5)[:, None] * people["body_velocity"]
        offsets = detections[columns] - people["pose"][rows]
        apart = nan_as_zero(offsets).sum(1) / np.isfinite(offsets).sum(1) - moved[rows]
        near = (distances[rows, columns] < MATCH_GATE) & (norm(apart) < MATCH_GATE)
        return rows[near], columns[near]

    def _admit(self, time: float, detections: Floats, *, stand_in: bool) -> None:
        """A tracker that is losing someone may throw their skeleton across the room: a stand-in."""
        new = np.zeros(len(detections), self._people.dtype)
        new["label"] = list(itertools.islice(self._labels, len(new)))
        new["distinct_from"] = [set() for _ in new]
        new["time"] = new["seen_at"] = time
        new["stand_in_since"] = time if stand_in else np.nan
        new["pose"] = self._anatomy.completed(detections, None)
        new["view"] = new["view_as_used"] = np.nan
        new["variance"] = (2 * MIN_JITTER) ** 2
        self._people = np.concatenate([self._people, new])

    def _unswapped(self, source: int, views: Floats) -> Floats:
        """A camera behind someone exchanges their left and right."""
        people, mirror = self._people, self._skeleton.mirrored
        gain = norm(views - people["pose"]) ** 2 - norm(views - people["pose"][:, mirror]) ** 2
        # With one view there is nothing to compare, and the tracker deals with brief flips.
        seen_by = np.isfinite(people["view"][..., 0]).any(2)
        compared = people["swapped"][:, source] | (seen_by.sum(1) > seen_by[:, source])
        people["swapped"][:, source] = swapped = compared & (nan_as_zero(gain).sum(1) > 0)
        return np.where(swapped[:, None, None], views[:, mirror], views) if swapped.any() else views

    def _weigh_swaps(self, step: Floats, seen_by: Mask) -> None:
        """It is we who have them backwards if all cameras say so, or if they walk backwards."""
        people, mirror = self._people, self._skeleton.mirrored
        left, velocity = self._skeleton.leftward @ people["pose"], people["body_velocity"]
        ahead = (velocity[:, 0] * left[:, 1] - velocity[:, 1] * left[:, 0]) / (norm(left) + 1e-9)
        swapped, views = (people["swapped"] & seen_by).sum(1), seen_by.sum(1)
        wrong = (swapped > np.maximum(views / 2, 1)) | ((swapped > 0) & (ahead < -0.4))
        people["swap_evidence"] += np.minimum(step / SWAP_TIME, 1) * (
            wrong - people["swap_evidence"]
        )
        for row in np.flatnonzero(people["swap_evidence"] > 0.4):
            for name in ("pose", "velocity", "view", "view_velocity", "view_as_used"):
                people[name][row] = people[name][row][..., mirror, :]
            people["swapped"][row] ^= seen_by[row]
            people["swap_evidence"][row] = 0

    def _visibility(self, cameras: Floats) -> Floats:
        """(P, S, J). Most trackers report a joint behind the trunk, but have only guessed it."""
        poses = self._people["pose"][..., :2]
        trunk = self._skeleton.pelvis @ poses
        sight = trunk[:, None] - cameras[:, :2]
        sight /= norm(sight)[..., None] + 1e-9
        offsets = poses - trunk[:, None]
        behind = sight @ offsets.swapaxes(1, 2)
        aside = norm(offsets)[:, None] ** 2 - behind**2
        weights: Floats = np.where((behind > 0.08) & (aside < TRUNK_WIDTH**2), BEHIND_TRUNK, 1)
        return weights

    def _tidy(self, time: float) -> tuple[int, ...]:
        """Drops those long unseen and all duplicates, and returns the duplicates' labels."""
        people = self._people
        seen = ~np.isnan(people["view"][..., 0]).all((1, 2))
        kept = seen | (np.abs(time - people["seen_at"]) < KEPT_FOR)
        kept &= seen | (len(people) <= 2 * MAX_PEOPLE)
        gone = ~seen & ~np.isnan(people["stand_in_since"])
        labels, duplicates = people["label"].tolist(), people["label"][gone].tolist()
        kept &= ~gone
        places = self._skeleton.pelvis @ people["pose"]
        close = norm(places[:, None] - places) < DUPLICATE
        for older, newer in zip(*np.nonzero(close), strict=True):
            both = older < newer and kept[older] and kept[newer] and seen[older] and seen[newer]
            if both and labels[older] not in people["distinct_from"][newer]:
                views = people["view"][older]
                np.copyto(views, people["view"][newer], where=np.isnan(views))
                kept[newer] = False
                duplicates.append(labels[newer])
        if not kept.all():
            self._people = people[kept]
            for known in self._people["distinct_from"]:
                known.intersection_update(self._people["label"].tolist())
        return tuple(duplicates)


def _within(values: Floats, limit: float) -> Floats:
    clipped: Floats = np.minimum(np.maximum(values, -limit), limit)  # faster than `np.clip`
    return clipped


def _mean(values: Floats, weights: Floats) -> Floats:
    """(P, S, J, 3) over the sources that have a value. NaN where none has."""
    known = ~np.isnan(values)
    weights = np.where(known, weights[..., None], 0)
    total = weights.sum(1)
    mean: Floats = np.where(known, values * weights, 0).sum(1) / np.where(total > 0, total, np.nan)
    return mean
