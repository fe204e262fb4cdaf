"""Which of a file's points are our joints."""

from collections.abc import Mapping, Sequence

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.observation import MAX_PEOPLE
from pose_forecast_node.recordings.formats.take import ReadOptions, warn_once
from pose_forecast_node.skeleton.layouts import NAMED_LAYOUTS, Layout, load_layout
from pose_forecast_node.skeleton.names import Points, find_people

FAR = 1e9  # in any unit; some writers mark an unseen point with a huge number
REUSE_AFTER = 2.0  # seconds for which someone's column stays empty before a newcomer gets it


class JointMap:
    """From a file's points, by the layout or by their names, to each person's joints."""

    def __init__(
        self,
        names: Sequence[str],
        options: ReadOptions,
        origin: object,
        given: Mapping[str, str] | None = None,
    ) -> None:
        """`names` has one for each point, empty if it has none. `given` overrules the layout."""
        skeleton, count = options.skeleton, len(names)
        layout = load_layout(options.layout, skeleton, names=True)
        chosen = {**layout.names, **{joint: [name] for joint, name in (given or {}).items()}}
        self._people = find_people(names, skeleton, chosen)
        # One layout serves all of a command's inputs, so only a file of slots overrules names.
        own = layout.name.lower() not in ("model", *NAMED_LAYOUTS)
        overruled = own and count == layout.size and tuple(names) != skeleton.joints
        by_slots = _by_slots(names, layout) if overruled or not self._people else []
        self._people = by_slots or self._people
        listing = ", ".join([name for name in names if name][:80])
        if not self._people:
            fitting = [name for name, (size, _) in NAMED_LAYOUTS.items() if size == count]
            found = f"has no shoulders and hips among {listing}" if listing else "names no joints"
            raise RecordingError(
                f"{origin} {found}. Say which of its {count} points is which, with --layout "
                f"{' or '.join([*fitting, 'FILE.yaml'])}."
            )
        if len(self._people) > MAX_PEOPLE:
            raise RecordingError(f"{origin} holds more than {MAX_PEOPLE} people, the limit.")
        lacking = [j for i, j in enumerate(skeleton.joints) if not all(p[i] for p in self._people)]
        if misnamed := [joint for joint in lacking if joint in chosen]:
            raise RecordingError(
                f"{origin} has no {' and '.join(chosen[misnamed[0]])}, which is given for "
                f"{misnamed[0]}. It has: {listing}."
            )
        if lacking and not by_slots:
            warn_once(
                f"{origin} has no {', '.join(lacking)} by any name that we know, so that counts as "
                "unseen. If it is there, name it with --layout FILE.yaml."
            )
        self.used = sorted({point for person in self._people for some in person for point in some})
        """The points that `pick` takes, by their place in `names`."""

    def pick(self, points: Floats) -> Floats:
        """(frames, used, 3) to (frames, people, J, 3). A point at exactly 0, 0, 0 is unseen."""
        poses = np.full((len(points), len(self._people), len(self._people[0]), 3), np.nan)
        for person, joints in enumerate(self._people):
            for joint, some in enumerate(joints):
                if some:
                    around = points[:, np.searchsorted(self.used, some)].astype(float, copy=False)
                    extent = np.abs(around) @ np.ones(3)
                    around[~((extent > 0) & (extent < FAR))] = np.nan
                    poses[:, person, joint] = around.mean(1)
        return poses


def _by_slots(names: Sequence[str], layout: Layout) -> list[Points]:
    """By a layout that was given and fits, or else in our own order if they have no names."""
    count, joints = len(names), len(layout.slots)
    asked = layout.name.lower() != "model" and not layout.names
    numbered = all(not name or name[-1].isdecimal() for name in names)
    if asked and (count == layout.size or (numbered and count % layout.size == 0)):
        return [
            [(first + slot,) if slot >= 0 else () for slot in layout.slots.tolist()]
            for first in range(0, count, layout.size)
        ]
    return [[(slot,) for slot in range(count)]] if numbered and count == joints else []


def in_columns(times: Floats, frames: Ints, people: Ints, poses: Floats, origin: object) -> Floats:
    """Rows (rows, J, 3), each of one person in one of `times`, as (times, columns, J, 3).

    Trackers keep issuing new ids, so a column passes on once its person has left for good.
    """
    _, first_rows, people = np.unique(people, return_index=True, return_inverse=True)
    last_frames = np.zeros(len(first_rows), int)
    np.maximum.at(last_frames, people, frames)
    column_of, free_at = np.zeros(len(first_rows), int), list[float]()
    for person in np.argsort(first_rows):
        arrival = times[frames[first_rows[person]]]
        column = next((i for i, time in enumerate(free_at) if time < arrival), len(free_at))
        if column == MAX_PEOPLE:
            raise RecordingError(f"{origin} has over {MAX_PEOPLE} people at once, the limit.")
        column_of[person] = column
        free_at[column : column + 1] = [times[last_frames[person]] + REUSE_AFTER]
    clip = np.full((len(times), len(free_at), *poses.shape[1:]), np.nan)
    clip[frames, column_of[people]] = poses
    return clip
