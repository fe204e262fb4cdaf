"""Dynamic time warping in little time and memory.

The libraries that do it keep the whole cost matrix: 1.8 GB for two recordings of ten minutes.
This keeps one row in every few hundred, and works each block out again on the way back. Long
recordings are warped at half their rate first, and then only near that path.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints

MAX_EXACT_CELLS = 6000**2  # four minutes against four, at 25 fps
BAND = 500  # frames to each side of the path at half the rate
PIECE = 500  # steps


def distances(a: Floats, b: Floats, b_squared: Floats | None = None) -> Floats:
    """(n, m) between rows. As one product it is ten times as fast as SciPy's cdist."""
    squared = -2 * a @ b.T
    squared += (b * b).sum(1) if b_squared is None else b_squared
    squared += (a * a).sum(1)[:, None]
    apart: Floats = np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
    return apart


def warp(a: Floats, b: Floats, unknown: float = 0) -> Ints:
    """(steps, 2): the cheapest path of matching rows from the start of both to the end of both.

    A row of NaN is `unknown` from every other.
    """
    near = 2 * warp(_halved(a), _halved(b), unknown) if len(a) * len(b) > MAX_EXACT_CELLS else None
    return cheapest_path(lambda at: _costs(a[at[0]], b[at[1]], unknown), len(a), len(b), near)


def cheapest_path(
    costs: Callable[[tuple[slice, slice]], Floats],
    height: int,
    width: int,
    near: Ints | None = None,
) -> Ints:
    """`costs` gives a block of the (height, width) matrix. `near` is a path to stay close to."""
    size = math.isqrt(height) + 1
    blocks, above = [], np.array([0, *[np.inf] * width])
    for top in range(0, height, size):
        rows, columns = slice(top, min(top + size, height)), slice(0, width)
        if near is not None:
            ends = np.searchsorted(near[:, 0], [rows.start - BAND, rows.stop + BAND])
            left, right = near[np.minimum(ends, len(near) - 1), 1]
            columns = slice(max(left - BAND, 0), min(right + BAND, width))
        bordered = slice(columns.start, columns.stop + 1)
        blocks.append((rows, columns, first := above[bordered].copy()))
        above[:] = np.inf
        above[bordered] = _totals(first, costs((rows, columns)))[-1]

    row, column, path = height - 1, width - 1, []
    for rows, columns, first in reversed(blocks):
        totals = _totals(first, costs((rows, columns))[:, : column + 1 - columns.start])
        while row >= rows.start:
            path.append((row, column))
            i, j = row - rows.start + 1, column - columns.start + 1
            # On a tie the first of these wins, as in the paper's worked example.
            steps = (totals[i - 1, j], 1, 0), (totals[i, j - 1], 0, 1), (totals[i - 1, j - 1], 1, 1)
            _, up, back = min(steps, key=lambda step: step[0])
            row, column = row - up, column - back
    return np.array(path[::-1])


def partners(path: Ints) -> Floats:
    """For each row of the first sequence, the middle of the second's rows that it matches."""
    middles: Floats = np.bincount(path[:, 0], path[:, 1]) / np.bincount(path[:, 0])
    return middles


def mean_path(a: Floats, b: Floats, cheapest: Ints, temperature: float, unknown: float = 0) -> Ints:
    """The mean of all paths, each weighted by exp(-cost / temperature).

    Where the rows match about equally well, the cheapest path follows their noise, and this runs
    straight. It is worked out between points of `cheapest`, a piece at a time.
    """
    pins = np.array([*cheapest[:-1:PIECE], cheapest[-1]])
    rows = [np.zeros(1)]
    for (top, left), (bottom, right) in itertools.pairwise(pins):
        costs = _costs(a[top : bottom + 1], b[left : right + 1], unknown)
        rows.append(top + _mean_rows(costs.astype(float) / temperature)[1:])
    row = np.concatenate(rows)
    # Just over a half, so that the middles of diagonal steps all round one way.
    cells = np.floor(np.column_stack([row, np.arange(len(row)) - row]) + 0.501).astype(int)
    path: Ints = np.unique(np.maximum.accumulate(cells), axis=0)
    return path


def _mean_rows(costs: Floats) -> Floats:
    """The mean row at which paths from corner to corner cross each anti-diagonal."""
    start = np.array([0, *[np.inf] * costs.shape[1]])
    to = _totals(start, costs, soft=True)[1:, 1:]
    onward = _totals(start, costs[::-1, ::-1], soft=True)[:0:-1, :0:-1]
    i, j = np.arange(costs.shape[0])[:, None], np.arange(costs.shape[1])
    through = np.exp(to[-1, -1] - to - onward + costs)
    between = np.exp(to[-1, -1] - to[:-1, :-1] - onward[1:, 1:])  # on a diagonal step
    sums: Floats = i * through
    sums[1:, :-1] += (i[:-1] + 0.5) * between
    return np.asarray(np.bincount((i + j).ravel(), sums.ravel()), float)


def _costs(a: Floats, b: Floats, unknown: float) -> Floats:
    costs = distances(a, b)
    costs[np.isnan(a[:, 0])] = costs[:, np.isnan(b[:, 0])] = unknown
    return costs


def _halved(rows: Floats) -> Floats:
    starts = np.arange(0, len(rows), 2)
    means: Floats = (rows[starts] + rows[np.minimum(starts + 1, len(rows) - 1)]) / 2
    return means


def _totals(above: Floats, costs: Floats, *, soft: bool = False) -> Floats:
    """The cheapest way to each cell, with the row above and a border column in front.

    With `soft`, all the ways count: it is -log of the sum of their exp(-cost).
    """
    better, sign = (np.logaddexp, -1) if soft else (np.minimum, 1)
    totals = np.empty((len(costs) + 1, costs.shape[1] + 1))
    totals[0], totals[1:, 0] = sign * above[: totals.shape[1]], sign * np.inf
    for previous, current, cost in zip(totals, totals[1:], sign * costs, strict=False):
        # Steps to the right depend on each other, but as running sums they are one running minimum.
        running = cost.cumsum(dtype=float)
        entering = better(previous[1:], previous[:-1]) + cost - running
        current[1:] = better.accumulate(entering) + running
    return -totals if soft else totals
