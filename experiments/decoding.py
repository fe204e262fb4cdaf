"""CPU time from image messages to an aligned frame, by driver. Usage: decoding.py RGBD

RGBD holds color/ and depth/ in millimetres. Run it with PYTHONPATH=test.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node.camera.topics import FramePairer
from pose_forecast_node.messages.images import COMPRESSED_IMAGE
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from support import messages as m
from support.rgbd import TOPICS, camera_info, image

# Width, height and focal length of colour, and of depth unless it is aligned.
CASES = {
    "aligned 640x480": ((640, 480, 615), None),
    "compressed 640x480": ((640, 480, 615), None),
    "unaligned 640x480": ((640, 480, 615), (640, 480, 390)),
    "unaligned 1280x720 and 848x480": ((1280, 720, 920), (848, 480, 425)),
    "aligned 2048x1536": ((2048, 1536, 970), None),
}
cv2.setNumThreads(1)
color, depth = (
    cv2.imread(str(min(Path(sys.argv[1], kind).iterdir())), -1) for kind in ("color", "depth")
)


def messages(array, encoding, lens, frame, packing):
    (width, height, focal), header = lens, m.header(1, frame)
    array = cv2.resize(array, (width, height), interpolation=cv2.INTER_NEAREST)
    matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    yield camera_info(matrix, header, width=width, height=height)
    if packing:
        data = np.ravel(cv2.imencode(packing, array)[1])
        yield m.make(COMPRESSED_IMAGE, header=header, format=encoding, data=data)
    else:
        yield image(array, encoding, header)


for name, (lens, own) in CASES.items():
    tree, packed = TfBuffer(), "compressed" in name
    tree.add_message(
        m.tf(0, ("optical", "own_optical", (0.015, 0, 0), Rotation.identity())), static=True
    )
    pairer, taken = FramePairer(TOPICS, tree), []
    sent = [
        *messages(color, "bgr8", lens, "optical", ".jpg" * packed),
        *messages(
            depth, "16UC1", own or lens, "own_optical" if own else "optical", ".png" * packed
        ),
    ]
    for _ in range(60):
        start = time.process_time()
        for role, message in zip(("info", "color", "depth_info", "depth"), sent, strict=True):
            pairer.add(role, message)
        taken.append(1000 * (time.process_time() - start))
    print(f"{name}: median {np.median(taken):.1f} ms; the first frame {taken[0]:.0f} ms")
