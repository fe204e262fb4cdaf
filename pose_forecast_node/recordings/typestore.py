"""Message types for bags, with no ROS installed."""

from functools import cache

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pose_forecast_node.messages.common import Factory
from pose_forecast_node.recordings.definitions import DEFINITIONS


@cache
def known_types() -> Typestore:
    """The standard messages and the trackers'."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store


BAG_FACTORY = Factory(
    lambda name: known_types().types[name], lambda data: np.frombuffer(data, "u1")
)
