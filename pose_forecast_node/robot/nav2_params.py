"""Adds people to a Nav2 parameter file's contents, and takes nothing away."""

import ast
import math
from collections.abc import Iterator
from typing import Any

from pose_forecast_node.errors import InputError
from pose_forecast_node.robot.model import BASE_RADIUS

Section = dict[str, Any]

GATE, SOURCE, ZONE, LAYER = "pose_forecast_gate", "people", "PeopleStop", "people_layer"
GATED_TOPIC = "cmd_vel_gated"
ZONE_DEPTH = 0.3  # metres from the robot's rim, in which it must be able to stop
ANY_SPEED = 100.0


def add_people(params: object, namespace: str = "", *, zone: bool = False) -> list[str]:
    """In place: a costmap layer, and the velocity gate or else a `zone`. Returns what it did."""
    costmap, monitor = _find(params, "local_costmap"), _find(params, "collision_monitor")
    if not isinstance(params, dict) or costmap is None or "plugins" not in costmap:
        raise InputError("There is no local_costmap with plugins. Give your Nav2 parameter file.")
    if LAYER in costmap["plugins"] or GATE in params:
        raise InputError("People have been added already. Start from the file without them.")
    node = "/".join(["", *filter(None, namespace.split("/")), "pose_forecast"])
    base_frame, radius = costmap.get("robot_base_frame", "base_link"), _radius(costmap)
    plugins = costmap["plugins"]
    inflation = (i for i, name in enumerate(plugins) if "Inflation" in str(costmap.get(name)))
    plugins.insert(next(inflation, len(plugins)), LAYER)
    costmap[LAYER] = costmap_layer(node, base_frame)
    done = [f"Added {LAYER} to the local costmap."]
    if zone:
        return [*done, _add_zone(monitor, node, radius)]
    gate = {"base_frame": base_frame, "robot_radius": radius, "cmd_vel_out_topic": GATED_TOPIC}
    done.append(_wire_gate(gate, monitor, _find(params, "velocity_smoother") or {}))
    params[GATE] = {"ros__parameters": gate}
    return done


def costmap_layer(node: str, base_frame: str) -> Section:
    """A layer of its own, as its clearing rays would wipe the walls from a shared one."""
    # A costmap measures height in its global frame, whose origin may be anywhere.
    heights = {"min_obstacle_height": -100.0, "max_obstacle_height": 100.0}
    return {
        "plugin": "nav2_costmap_2d::ObstacleLayer",
        **heights,
        "observation_sources": "people clearing",
        "people": {
            "topic": f"{node}/obstacles",
            "data_type": "PointCloud2",
            "sensor_frame": base_frame,  # or ranges would count from the origin of odom
            "marking": True,
            "clearing": False,
            **heights,
            "obstacle_max_range": 5.5,
            "expected_update_rate": 0.5,
        },
        "clearing": {
            "topic": f"{node}/obstacles_clearing",
            "data_type": "PointCloud2",
            "marking": False,
            "clearing": True,
            **heights,
            "raytrace_max_range": 6.0,
            "observation_persistence": 0.2,  # each camera sends a cloud of its own
        },
    }


def monitor_source(node: str) -> Section:
    heights = {"min_height": -1.0, "max_height": 2.0}
    return {"type": "pointcloud", "topic": f"{node}/obstacles", **heights, "source_timeout": 0.5}


def monitor_zone(radius: float) -> Section:
    """It lies on the side to which the robot is driving, so that the robot can always leave."""

    def box(start: float, end: float, side: float, slowest: float, fastest: float) -> Section:
        corners = [(end, side), (end, -side), (start, -side), (start, side)]
        points = str([[round(x, 3), round(y, 3)] for x, y in corners])
        turns = {"theta_min": -ANY_SPEED, "theta_max": ANY_SPEED}
        return {"points": points, "linear_min": slowest, "linear_max": fastest, **turns}

    near, far = 0.8 * radius, radius + ZONE_DEPTH
    return {
        "type": "velocity_polygon",
        "action_type": "stop",
        "min_points": 3,
        "sources_names": [SOURCE],
        "velocity_polygons": ["turning", "forward", "backward"],  # the first that fits is used
        "turning": box(-0.01, 0.01, 0.01, -0.01, 0.01),
        "forward": box(near, far, radius, 0.0, ANY_SPEED),
        "backward": box(-far, -near, radius, -ANY_SPEED, 0.0),
    }


def _add_zone(monitor: Section | None, node: str, radius: float) -> str:
    if monitor is None or not {"observation_sources", "polygons"} <= monitor.keys():
        raise InputError("There is no collision_monitor with sources and polygons. Use the gate.")
    if SOURCE in monitor or ZONE in monitor:
        raise InputError(f"The collision_monitor has its own '{SOURCE}' or '{ZONE}'. Remove it.")
    for name in monitor["polygons"]:
        # Given people's points, an `approach` polygon would hold the robot in every direction.
        sources = list(monitor["observation_sources"])
        monitor.setdefault(name, {}).setdefault("sources_names", sources)
    monitor["observation_sources"].append(SOURCE)
    monitor["polygons"].append(ZONE)
    monitor[SOURCE], monitor[ZONE] = monitor_source(node), monitor_zone(radius)
    return f"Added the zone {ZONE} to the collision monitor. It needs Nav2 1.3.3 or later."


def _wire_gate(gate: Section, monitor: Section | None, smoother: Section) -> str:
    if (stamped := (monitor or smoother).get("enable_stamped_cmd_vel")) is not None:
        gate["enable_stamped_cmd_vel"] = stamped
    if monitor is None:
        gate["cmd_vel_in_topic"] = "cmd_vel"
        return f"The gate reads cmd_vel. Your base must now listen to {GATED_TOPIC} in its place."
    if "cmd_vel_in_topic" not in monitor:
        raise InputError("Set the collision_monitor's cmd_vel_in_topic: its default varies.")
    gate["cmd_vel_in_topic"], monitor["cmd_vel_in_topic"] = monitor["cmd_vel_in_topic"], GATED_TOPIC
    return f"Put the gate between {gate['cmd_vel_in_topic']} and the collision monitor."


def _radius(costmap: Section) -> float:
    try:
        corners = ast.literal_eval(str(costmap.get("footprint") or "[]"))
        reach = max((math.hypot(x, y) for x, y in corners), default=0)
        return math.ceil(1000 * (reach or costmap.get("robot_radius", BASE_RADIUS)) - 1e-6) / 1000
    except (ValueError, SyntaxError, TypeError) as error:
        raise InputError("The local costmap's footprint or robot_radius is not numbers.") from error


def _find(params: object, node: str) -> Section | None:
    found = list(_sections(params, "", node))
    if len(found) > 1:
        raise InputError(f"There are {len(found)} sections for {node}. Give one robot's file.")
    return found[0] if found else None


def _sections(tree: object, name: str, node: str) -> Iterator[Section]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _sections(value, str(key).rpartition("/")[2], node)
        elif name == node and isinstance(value, dict):
            yield value
