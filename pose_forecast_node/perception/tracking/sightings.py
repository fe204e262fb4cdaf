"""When each tracked person was last measured, and where they were last seen for sure."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.perception.tracking.lost import COURSE_TIME, Records
from pose_forecast_node.skeleton.geometry import median_seen, norm

SAME_BODY = 0.25  # metres by which two trackers may differ about one person


def note_sightings(people: Records, seen: Mask, time: float, ages: Floats, pelvis: Floats) -> None:
    """`seen` and `ages` are (P,), and `pelvis` is the skeleton's."""
    captured_at = time - people["lag"]
    since = captured_at - people["captured_at"]
    np.copyto(people["captured_at"], captured_at, where=seen)
    sure = seen & (since > 1e-7)  # fusion repeats a slow camera's view
    people["sightings"] += sure
    if np.count_nonzero(unconfirmed := people["unconfirmed"]):
        elsewhere = median_seen(norm(people["pose"] - people["sure_pose"])) > SAME_BODY
        np.copyto(unconfirmed, (unconfirmed - 1) * elsewhere, where=sure & (unconfirmed > 0))
        sure &= unconfirmed == 0
    np.copyto(people["sure_pose"], people["pose"], where=sure[:, None, None])
    share = np.minimum(sure * since / np.minimum(np.maximum(ages, 0.1), COURSE_TIME), 1.0)
    course = people["sure_velocity"]
    course += (pelvis.dot(people["velocity"]) - course) * share[:, None]
