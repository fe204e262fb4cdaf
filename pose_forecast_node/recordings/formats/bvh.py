"""BVH motion capture."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.formats.joints import JointMap
from pose_forecast_node.recordings.formats.take import ReadOptions, Take
from pose_forecast_node.recordings.formats.text import open_text, parse_rows
from pose_forecast_node.skeleton.geometry import norm

GLITCH_SPEED = 30.0  # m/s; faster is a cut, such as the T-pose that starts each CMU file
MAX_HEADER_LINES = 20_000
CHUNK = 4096  # frames
_OFF_ZERO = 1e-12  # a rig's joint may be at the origin, and is not unseen for that


@dataclass
class _Bone:
    name: str
    parent: int
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path, options: ReadOptions) -> Iterator[Take]:
    """BVH states no unit, so unless one is given, the body is scaled to the skeleton's."""
    skeleton = options.skeleton
    with open_text(path) as file:
        bones, frames, frame_time = _header(file, path)
        joints = JointMap([bone.name for bone in bones], options, path, options.bvh_joints)
        columns = sum(len(bone.channels) for bone in bones)
        lines, chunks = filter(str.strip, file), []
        while chunk := list(itertools.islice(lines, CHUNK)):
            values = parse_rows(map(str.strip, chunk), None, columns, path)
            chunks.append(joints.pick(_positions(bones, values)[:, joints.used] + _OFF_ZERO))
    if not 0 < (held := sum(map(len, chunks))) == frames:
        raise RecordingError(f"{path} says 'Frames: {frames}' but holds {held}. Correct it.")
    poses = np.concatenate(chunks)
    chunks.clear()
    rest = joints.pick(_positions(bones, np.zeros((1, columns)))[:, joints.used] + _OFF_ZERO)
    starts, ends = np.array([skeleton.indices(*limb) for limb in skeleton.limbs]).T
    sample = poses[:: 1 + frames // CHUNK, 0]
    lengths, usual = (
        norm(p[..., ends, :] - p[..., starts, :]) for p in (sample, skeleton.rest_pose)
    )
    seen = np.isfinite(lengths[0])
    if not (size := lengths[:, seen].sum(1).mean()) > 1e-9:
        raise RecordingError(f"{path}: its limbs have no length. Check its OFFSET lines.")
    scale = usual[seen].sum() / size
    # y is up by convention, but Blender writes z. A file is z-up if it is so at rest and in motion.
    spines = ((skeleton.spine @ np.nan_to_num(p)).mean(0) for p in (rest[0], sample))
    up = "z" if all(np.abs(spine).argmax() == 2 for spine in spines) else "y"
    frame_time = 1 / options.bvh_fps if options.bvh_fps else frame_time
    steps = np.fmax.reduce(norm(np.diff(poses, axis=0)), (1, 2), initial=0) * scale
    limit = min(GLITCH_SPEED * (1 / options.fps if options.fps else frame_time), 0.8)
    poses *= 1 if options.unit else scale
    pieces = [one for one in np.split(poses, np.flatnonzero(steps > limit) + 1) if len(one) > 1]
    for index, piece in enumerate(pieces):
        yield Take(f"{path.stem}.{index}", piece, np.arange(len(piece)) * frame_time, "m", up)


def _header(file: TextIO, path: Path) -> tuple[list[_Bone], int, float]:
    lines = []
    for line in itertools.islice(file, MAX_HEADER_LINES):
        lines.append(line)
        if re.match(r"\s*Frame\s+Time", line, re.I):
            break
    text = "".join(lines)
    root = re.search(r"\bROOT\b", text, re.I)
    motion = re.search(
        r"\bMOTION\s+Frames\s*:\s*(\d{1,12})\S*\s+Frame\s+Time\s*:\s*(\S+)", text, re.I
    )
    if root is None or motion is None:
        raise RecordingError(f"{path} is not BVH: it needs ROOT, MOTION, Frames: and Frame Time:.")
    try:
        bones, frame_time = _hierarchy(text[root.end() : motion.start()]), float(motion[2])
    except (IndexError, OverflowError, StopIteration, ValueError) as error:
        raise RecordingError(
            f"{path} has a malformed header ({error}). Export it again."
        ) from error
    if not 0.001 <= frame_time <= 1:
        raise RecordingError(f"{path}: Frame Time is {motion[2]}; it must be 0.001 to 1 seconds.")
    return bones, int(motion[1]), frame_time


def _hierarchy(text: str) -> list[_Bone]:
    words = iter(f"joint {text}".replace("{", " { ").replace("}", " } ").split())
    bones: list[_Bone] = []
    open_bones = [-1]
    for word in map(str.lower, words):
        if word in ("joint", "end"):
            name = " ".join(iter(words.__next__, "{"))
            parent = open_bones[-1]
            bones.append(_Bone(name if word == "joint" else f"{bones[parent].name}_End", parent))
            open_bones.append(len(bones) - 1)
        elif word == "offset":
            bones[-1].offset = np.array([float(next(words)) for _ in range(3)])
            if not (np.abs(bones[-1].offset) < 1e12).all():
                raise ValueError(f"the OFFSET of {bones[-1].name} is not finite")
        elif word == "channels":
            bones[-1].channels = [next(words).lower() for _ in range(int(float(next(words))))]
            if not all(re.fullmatch("[xyz](posi|rota)tion", name) for name in bones[-1].channels):
                raise ValueError(f"unknown channel in {' '.join(bones[-1].channels)}")
        elif word == "}":
            open_bones.pop()
        else:
            raise ValueError(f"unexpected '{word}'")
    if open_bones != [-1]:
        raise ValueError("its braces do not balance")
    return bones


def _positions(bones: list[_Bone], values: Floats) -> Floats:
    """(frames, bones, 3) by forward kinematics."""
    places: list[Floats] = []
    turns: list[Floats] = []
    columns = iter(values.T)
    for bone in bones:
        place, turn = np.tile(bone.offset, (len(values), 1)), np.eye(3)[None]
        for channel, column in zip(bone.channels, columns, strict=False):
            if channel.endswith("rotation"):
                axis = np.eye(3)["xyz".index(channel[0])]
                turn = turn @ Rotation.from_rotvec(np.radians(column)[:, None] * axis).as_matrix()
            elif column.any():
                place[:, "xyz".index(channel[0])] = column
        if bone.parent >= 0:
            place = places[bone.parent] + (turns[bone.parent] @ place[..., None])[..., 0]
            turn = turns[bone.parent] @ turn
        places.append(place)
        turns.append(turn)
    return np.stack(places, 1)
