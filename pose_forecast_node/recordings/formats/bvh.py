"""BVH motion capture, as clips at 25 fps in metres with z up."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.recordings.formats.text import parse_rows, read_text
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm, resample

# What common rigs call the bone that starts at each joint, most telling first.
BONE_NAMES = {
    "shoulder": ("humerus", "shldr", "upperarm", "uparm", "arm", "shoulder"),
    "elbow": ("radius", "forearm", "lowerarm", "lowarm", "elbow"),
    "wrist": ("wrist", "hand"),
    "hip": ("femur", "thigh", "upleg", "upperleg", "hip"),
    "knee": ("tibia", "shin", "lowerleg", "lowleg", "calf", "leg", "knee"),
    "ankle": ("ankle", "foot"),
}
GLITCH_SPEED = 30.0  # m/s; faster is a cut, such as the T-pose that starts each CMU file


@dataclass
class _Bone:
    name: str
    parent: int
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def read_bvh(
    path: Path, skeleton: Skeleton, fps: float | None = None, names: Mapping[str, str] | None = None
) -> Iterator[tuple[str, Floats]]:
    """Pieces (frames, 1, J, 3). BVH states no unit, so the body is scaled to the skeleton's."""
    bones, frame_time, values = _parse(path)
    chosen = [_find(bones, (names or {}).get(joint, joint), path) for joint in skeleton.joints]
    rest, poses = (_positions(bones, v)[:, chosen] for v in (np.zeros_like(values[:1]), values))
    size = norm(skeleton.limb_vectors @ poses).sum(1).mean()
    if not size > 0:
        raise RecordingError(f"{path}: its limbs have no length. Check its OFFSET lines.")
    poses = poses * norm(skeleton.limb_vectors @ skeleton.rest_pose).sum() / size
    # y is up by convention, but Blender writes z. A file is z-up if it is so at rest and in motion.
    if not all(np.abs((skeleton.spine @ p).mean(0)).argmax() == 2 for p in (rest, poses)):
        poses = poses[..., [2, 0, 1]]
    frame_time = 1 / fps if fps else frame_time
    leaps = norm(np.diff(poses, axis=0)).max(1, initial=0) > min(GLITCH_SPEED * frame_time, 0.8)
    pieces = [piece for piece in np.split(poses, np.flatnonzero(leaps) + 1) if len(piece) > 1]
    for index, piece in enumerate(pieces):
        times = np.arange(len(piece)) * frame_time
        clip = resample(np.arange(0, times[-1] + 1e-9, 1 / FPS), times, piece)
        yield f"{path.stem}.{index}", clip[:, None]


def _parse(path: Path) -> tuple[list[_Bone], float, Floats]:
    pattern = r"\bROOT\b(.*?)\bMOTION\s+Frames\s*:\s*(\d+)\S*\s+Frame\s+Time\s*:\s*(\S+)"
    text = read_text(path)
    if (found := re.search(pattern, text, re.I | re.S)) is None:
        raise RecordingError(f"{path} is not BVH: it needs ROOT, MOTION, Frames: and Frame Time:.")
    try:
        bones, frame_time = _hierarchy(found[1]), float(found[3])
    except (IndexError, StopIteration, ValueError) as error:
        raise RecordingError(
            f"{path} has a malformed header ({error}). Export it again."
        ) from error
    if not 0.001 <= frame_time <= 1:
        raise RecordingError(f"{path}: Frame Time is {found[3]}; it must be 0.001 to 1 seconds.")
    columns = sum(len(bone.channels) for bone in bones)
    values = parse_rows(text[found.end() :].splitlines(), None, columns, path)
    if len(values) != int(found[2]):
        raise RecordingError(
            f"{path} says 'Frames: {found[2]}' but holds {len(values)}. Correct it."
        )
    return bones, frame_time, values


def _hierarchy(text: str) -> list[_Bone]:
    words = iter(f"joint {text}".lower().replace("{", " { ").replace("}", " } ").split())
    bones: list[_Bone] = []
    open_bones = [-1]
    for word in words:
        if word in ("joint", "end"):
            name = " ".join(iter(words.__next__, "{"))
            bones.append(_Bone(name if word == "joint" else "", open_bones[-1]))
            open_bones.append(len(bones) - 1)
        elif word == "offset":
            bones[-1].offset = np.array([float(next(words)) for _ in range(3)])
        elif word == "channels":
            bones[-1].channels = [next(words) for _ in range(int(float(next(words))))]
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
        place, order, angles = np.tile(bone.offset, (len(values), 1)), "", []
        for channel, column in zip(bone.channels, columns, strict=False):
            if channel.endswith("rotation"):
                order += channel[0].upper()
                angles.append(column)
            elif column.any():
                place[:, "xyz".index(channel[0])] = column
        turn = np.eye(3)[None]
        if order:
            turn = Rotation.from_euler(order, np.transpose(angles), degrees=True).as_matrix()
        if bone.parent >= 0:
            place = places[bone.parent] + (turns[bone.parent] @ place[..., None])[..., 0]
            turn = turns[bone.parent] @ turn
        places.append(place)
        turns.append(turn)
    return np.stack(places, 1)


def _find(bones: list[_Bone], joint: str, path: Path) -> int:
    def plain(name: str) -> str:
        return re.sub(r".*:|[\W_]", "", name.lower())

    side, _, part = joint.partition("_")
    spellings = [plain(joint)]
    if side in ("left", "right") and part in BONE_NAMES:
        forms = ("{side}{bone}", "{side[0]}{bone}", "{bone}{side[0]}")
        spellings = [f.format(side=side, bone=bone) for bone in BONE_NAMES[part] for f in forms]
    names = [plain(bone.name) for bone in bones]
    for spelling in spellings:
        if spelling in names:
            return names.index(spelling)
    raise RecordingError(
        f"{path} has no joint that we know as '{joint}'. Name it under bvh_joints in the training "
        f"config; the file has {', '.join(bone.name for bone in bones if bone.name)}."
    )
