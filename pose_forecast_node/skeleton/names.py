"""Finds our joints among a file's points, by the names that rigs, trackers and marker sets use."""

import re
from collections.abc import Mapping, Sequence

from pose_forecast_node.skeleton.body import TORSO, Skeleton

# Most telling first. "a+b" is the point between two markers.
JOINT_NAMES = {
    "head": ("nose", "head", "skull", "lfhd+rfhd", "neckend"),
    "shoulder": ("sjc", "shoulder", "sho", "acromion"),
    "elbow": ("ejc", "elbow", "elb"),
    "wrist": ("wjc", "wrist", "wra+wrb", "wri"),
    "hip": ("hjc", "hip", "asi+psi", "asis+psis", "fwt+bwt", "asi", "asis"),
    "knee": ("kjc", "knee", "kne"),
    "ankle": ("ajc", "ankle", "ank"),
}
# A rig names the bone that starts at each joint. Its "shoulder" is then the collarbone.
BONE_NAMES = {
    "shoulder": ("humerus", "shldr", "upperarm", "uparm", "arm"),
    "elbow": ("radius", "forearm", "lowerarm", "lowarm", "loarm"),
    "wrist": ("wrist", "hand"),
    "hip": ("femur", "thigh", "upleg", "upperleg"),
    "knee": ("tibia", "shin", "lowerleg", "lowleg", "loleg", "calf", "leg"),
    "ankle": ("ankle", "foot"),
}
MAX_NAME = 80  # characters that are looked at, from the end

Points = list[tuple[int, ...]]
"""For each joint of one person, the points whose mean it is. None of them: the file lacks it."""


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find_people(
    names: Sequence[str], skeleton: Skeleton, given: Mapping[str, Sequence[str]]
) -> list[Points]:
    """Each prefix that has a torso, such as `Subject1:` or `p2_`, is a person.

    `given` holds the file's names for some joints, in place of the usual ones.
    """
    by_prefix: dict[str, dict[str, int]] = {}
    for index, name in enumerate(name.strip()[-MAX_NAME:] for name in names):
        for word in re.finditer(r"[^\W_]+", name):
            prefix, rest = name[: word.start()].lower(), name[word.start() :]
            by_prefix.setdefault(prefix, {}).setdefault(plain(rest), index)
    people = {
        prefix: points
        for prefix, points in by_prefix.items()
        if len(points) >= len(TORSO) and all(_find(j, points, skeleton, given) for j in TORSO)
    }
    # Beside plain names, a prefix marks something else, such as a velocity.
    groups = [people[""]] if "" in people else list(people.values())
    if len(groups) == 1:  # not all of a rig's bones need have its prefix
        groups = [by_prefix.get("", {}) | groups[0]]
    return [[_find(j, points, skeleton, given) for j in skeleton.joints] for points in groups]


def _find(
    joint: str, points: Mapping[str, int], skeleton: Skeleton, given: Mapping[str, Sequence[str]]
) -> tuple[int, ...]:
    if joint in given:
        # With or without the prefix.
        choices = [
            [plain(name) for name in given[joint]],
            [plain(name.rpartition(":")[2]) for name in given[joint]],
        ]
    else:
        side, _, part = joint.partition("_")
        side, part = (side, part) if side in ("left", "right") else ("", joint)
        joints, bones = JOINT_NAMES.get(part, (plain(part),)), BONE_NAMES.get(part, ())
        names_joints = any(re.search("elb|ejc", name) for name in points)
        choices = [
            [form.format(side=side, initial=side[:1], name=name) for name in spelling.split("+")]
            for spelling in (joints + bones if names_joints else bones + joints)
            if spelling == joint or spelling not in skeleton.joints
            for form in ("{side}{name}", "{initial}{name}", "{name}{side}", "{name}{initial}")
        ]
    found = (choice for choice in choices if all(name in points for name in choice))
    return tuple(points[name] for name in next(found, ()))
