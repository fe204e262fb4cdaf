"""Seeded scenes in a rendered room. Each takes a `Room`, and says how the node did."""

import numpy as np

from pose_forecast_node.perception.tracking.lost import LOST_RADIUS
from pose_forecast_node.skeleton.geometry import norm
from support.depth import FPS, POSTURES, body, box, walk


def present(scene):
    return len(scene.tracks.ids) + len(scene.lost.ids)


def covered(scene, pose):
    """Whether the pelvis is within the radius of someone lost, or near to someone tracked."""
    tracks = scene.tracks
    joints = np.concatenate([scene.lost.poses, tracks.window[-1]]).reshape(-1, 3)
    radii = np.append(np.full(13 * len(scene.lost.ids), LOST_RADIUS), tracks.min_radius + 0.3)
    return bool((norm(pose[7:9].mean(0) - joints) < radii).any())


def _way(room):
    """From out of view at one side, to a place near the robot."""
    rng = room.rng
    side = rng.choice([-1, 1])
    return np.array([rng.uniform(-1.5, 0), 4.2 * side]), rng.uniform([-1, 0], [0.3, 0.7]) * [
        1,
        side,
    ]


def _in_view(room, pose):
    x, y, z = ((pose - room.pose[:3, 3]) @ room.pose[:3, :3]).T
    return bool((np.abs([x / 80, y / 60]) * room.camera.focal < z).all(0)[[0, 1, 2, 7, 8]].all())


def intruder(room, still=3.0):
    """With no skeleton, they come in and keep still. Seconds uncovered, once wholly in view."""
    rng, (start, end) = room.rng, _way(room)
    posture = rng.choice(POSTURES[:3])
    path = walk(start, end, rng.uniform(0.8, 1.8 if posture == "upright" else 1), posture)
    path = [pose for pose in path if abs(pose[0, 1]) < 1 + 300 / room.camera.focal]
    path += [body(end, rng.uniform(0, 7), rng.choice(POSTURES))] * round(still * FPS)
    room.watch(0.7)
    return sum(not covered(room.see(pose), pose) and _in_view(room, pose) for pose in path) / FPS


def hider(room, still=2.0):
    """The skeleton is lost near the robot, and they stay within 0.8 m. Seconds uncovered."""
    rng, (_, place) = room.rng, _way(room)
    kind = rng.choice(["open", "screen", "table", "black", "edge", "passer"])
    if kind == "edge":
        room.aim(
            room.eye,
            np.arctan2(place[1], place[0] - room.eye[0]) + np.arctan(75 / room.camera.focal),
        )
    away = rng.uniform(0, 0.8) * np.exp(1j * rng.uniform(0, 7))
    end = place + [away.real, away.imag]
    if kind == "screen":
        room.furnish(box(end[0] - 0.7, end[1], 0.05, 1.2, 1.5))
    elif kind == "table":
        room.furnish(box(*end, *rng.uniform(1, 3, 2), 0.75, 0.7))
    first, last = body(place), body(end, rng.uniform(0, 7), rng.choice(POSTURES[kind == "table" :]))
    # They are there from the start, and may be lost before there is a background.
    room.watch(rng.choice([0.3, 0.8]), found=[first])
    path = [*np.linspace(first, last, 10), *[last] * round(still * FPS)]
    passers = walk((end[0] - 0.9, -2), (end[0] - 0.9, 4), 1.8) if kind == "passer" else []
    missed = 0
    for frame, pose in enumerate(path):
        others = passers[frame - 10 : frame - 9] if frame >= 10 else []
        scene = room.see(black=[pose]) if kind == "black" else room.see(pose, *others)
        missed += not covered(scene, pose)
    return missed / FPS


def phantom(room, patience=3.0):
    """A skeleton is reported on open floor by the robot, then not. Seconds until it is released."""
    room.watch(0.7)
    pose = body(room.rng.uniform([-0.3, -0.4], [0.3, 0.4]))
    for _ in range(5):
        room.see(imagined=[pose])
    return _until_empty(room, patience)


def leaver(room, patience=3.0):
    """They lose their skeleton by the robot, and walk out. Seconds from then until released."""
    start, end = _way(room)
    room.furnish(box(end[0] + 0.7, end[1], 0.6, 1.2, 0.75))
    room.watch(0.7)
    room.watch(0.5, found=[body(end)])
    room.watch(1, body(end))
    for pose in walk(end, start, room.rng.uniform(0.8, 1.6)):
        room.see(pose)
    return _until_empty(room, patience)


def _until_empty(room, patience):
    return next((n / FPS for n in range(round(patience * FPS)) if not present(room.see())), np.inf)


def empty(room, seconds=4.0):
    """Share of frames with someone in them."""
    return np.mean([bool(present(scene)) for scene in room.watch(seconds)])


def worker(room):
    """Someone found in most frames brings a box, and walks off. Share of frames with a second."""
    rng, (start, end) = room.rng, _way(room)
    start = end + (start - end) * 0.7
    room.watch(0.7)
    crate = np.mgrid[-1:2:2, -1:2:2, -1:2:2].reshape(3, -1).T * 0.08
    there, extra = walk(start, end), []
    way = np.append((end - start) / norm(end - start), 0)
    for frame, pose in enumerate([*there, *walk(end, start)]):
        holder = there[min(frame, len(there) - 1)]
        load = [np.column_stack([crate + holder[7:9].mean(0) + 0.33 * way, np.full(8, 0.14)])]
        found = rng.random() < 0.8 or frame == 0
        scene = room.see(found=[pose], balls=load) if found else room.see(pose, balls=load)
        extra.append(present(scene) > 1)
    return np.mean(extra)


def receder(room):
    """They lose their skeleton, and walk straight away from a level camera. Seconds uncovered."""
    room.eye[2], room.pitch = 1.3, 0.15
    room.aim(room.eye)
    room.watch(0.7)
    for pose in walk((-1.6, 2), (-1.6, 0)):
        room.see(found=[pose])
    room.watch(1, found=[body((-1.6, 0))])
    path = walk((-1.6, 0), (-0.2, 0), room.rng.uniform(0.3, 1.2))
    path += path[-1:] * 2 * FPS
    return sum(not covered(room.see(pose), pose) for pose in path) / FPS


def pair(room):
    """Two walk in and talk, and each skeleton is often missed for up to 1.5 s. Ghosts left."""
    rng, (start, end) = room.rng, _way(room)
    apart = np.array([rng.uniform(-0.6, 0.6), -np.sign(start[1]) * rng.uniform(0.6, 1.1)])
    paths = [walk(start + offset, end + offset) for offset in (0, apart)]
    room.watch(0.7)
    missed_for = np.zeros(2)
    for poses in zip(*(path + path[-1:] * 3 * FPS for path in paths), strict=True):
        missed_for = np.where(rng.random(2) < 0.04, rng.uniform(0, 1.5, 2), missed_for - 1 / FPS)
        found = (missed_for <= 0) & [_in_view(room, pose) for pose in poses]
        room.see(*np.array(poses)[~found], found=np.array(poses)[found])
    return room.watch(1.5, found=poses)[-1].lost.near_robot.sum()


def knocked(room):
    """The camera is turned by up to 20 degrees, unknown to TF. Whether a shape is still seen."""
    room.furnish(box(0, 0, 0.8, 1.6, 0.75))
    room.watch(1)
    told, (yaw, pitch) = room.pitch, room.rng.normal(0, 0.15, 2).clip(-0.35, 0.35)
    for share in np.linspace(0, 1, 6):
        room.pitch = told + share * pitch
        room.aim(room.eye, share * yaw, tell=False)
        room.see()
    return (room.watch(2)[-1].lost.undetected_for < 1).any()


def driving(room):
    """The camera drives and turns past furniture, and stops. TF is a frame late. As `empty`."""
    rng, eye, yaw, seen = room.rng, room.eye * [1, 1, 0.5], 0.0, []
    room.pitch = 0.1
    room.furnish(*(box(*rng.uniform([-1, -2], [1.5, 2]), 0.4, 0.5, 1.6) for _ in range(3)))
    speed, turning = rng.choice([0.03, 0.3, 1]), rng.choice([0, 0.02, 0.5])
    pace = np.interp(np.arange(3 * FPS) / FPS, [0.8, 1.2, 1.6, 2], [0, 1, 1, 0]) / FPS
    room.aim(eye)
    for step in pace:
        room.aim(eye, yaw)
        if step:
            eye, yaw = eye + [speed * step, 0, 0], yaw + turning * step
            room.aim(eye, yaw, tell=False)
        seen.append(bool(present(room.see())))
    return np.mean(seen)
