"""A take (frames, 1, 13, 3), written as other programs write it.

The names are spelled out here, apart from the product's tables, so that a slip shows.
"""

import warnings

import c3d
import numpy as np

PARTS = ("Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")
SPREADSHEET = ["Head", *(f"{side}_{part}" for part in PARTS for side in ("Left", "Right"))]
OPENSIM = ["Nose", *(side + part for part in PARTS for side in "LR")]


def y_up(poses):
    return poses[..., [1, 2, 0]]


def csv_text(poses, fps=25, names=SPREADSHEET, digits=4):
    header = ["Time", *(f"{name}_{axis}" for name in names for axis in "XYZ")]
    rows = (
        [f"{index / fps:.3f}", *(f"{value:.{digits}f}" for value in pose.ravel())]
        for index, pose in enumerate(poses)
    )
    return "".join(",".join(row) + "\n" for row in (header, *rows))


def trc_text(poses, fps=25, unit="m", names=OPENSIM):
    rows = [
        ["PathFileType", 4, "(X/Y/Z)", "take.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units", "OrigDataRate"],
        [fps, fps, len(poses), len(names), unit, fps],
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(len(names)) for axis in "XYZ")],
        [],
        *([i + 1, f"{i / fps:.3f}", *pose.ravel().round(4)] for i, pose in enumerate(poses)),
    ]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def write_c3d(path, poses, fps=25, unit="mm", names=OPENSIM):
    writer = c3d.Writer(point_rate=fps, point_units=unit)
    frames = np.empty((len(poses), 2), object)
    for frame, pose in zip(frames, poses.reshape(len(poses), -1, 3), strict=True):
        residuals = -1.0 * np.isnan(pose[:, :1])
        frame[0] = np.hstack([np.nan_to_num(pose), residuals, 0 * residuals])
        frame[1] = np.empty((0, 0))
    writer.add_frames(frames)
    writer.set_point_labels(names)
    with path.open("wb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that there are no analog channels
        writer.write(file)
    return path
