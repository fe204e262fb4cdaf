"""Chooses the networks that find people, for the hardware that there is."""

import logging
import timeit
from pathlib import Path

import numpy as np

from pose_forecast_node.camera import download, ssd
from pose_forecast_node.camera.blazepose import BlazePose
from pose_forecast_node.camera.boxes import BoxDetector
from pose_forecast_node.camera.coco_model import CocoModel
from pose_forecast_node.camera.detr import Detr, detr_to_onnx
from pose_forecast_node.camera.download import Weights
from pose_forecast_node.camera.finder import PersonFinder
from pose_forecast_node.camera.keypoints import KeypointDetector
from pose_forecast_node.camera.tflite import to_onnx
from pose_forecast_node.errors import BackendError, ModelError
from pose_forecast_node.runtime.model_file import ModelFile

log = logging.getLogger(__name__)

MAX_DETR_MS = 20  # it runs in every frame, beside the landmark network


def load_detector(pose_model: str, backend: str) -> KeypointDetector:
    """`pose_model` is "ssd", "detr", the path of a COCO-17 model, or "" to choose by speed."""
    if pose_model not in ("", "ssd", "detr"):
        return CocoModel(Path(pose_model).expanduser(), backend)
    landmarks = BlazePose(onnx_models(download.LANDMARKS)[0], backend)
    detector: BoxDetector | None = None
    if pose_model == "detr":
        detector = Detr(onnx_models(download.DETR)[0], backend)
    elif not pose_model and landmarks.network.runner.name != "cpu":
        detector = _detr_if_quick()
    return PersonFinder(detector or ssd.Ssd(onnx_models(download.SSD), backend), landmarks)


def onnx_models(weights: Weights) -> list[ModelFile]:
    """A network as the ONNX graphs that run one after another."""
    content = download.fetch(weights)
    if weights is download.DETR:
        graphs = [detr_to_onnx(content)]
    else:
        graphs = to_onnx(content, ssd.CUTS if weights is download.SSD else ())
    return [ModelFile.of(weights.path, graph) for graph in graphs]


def _detr_if_quick() -> Detr | None:
    try:
        detector = Detr(onnx_models(download.DETR)[0], "tensorrt")
    except (BackendError, ModelError) as error:
        log.warning("Detecting people with the SSD, as DETR cannot run. %s", error)
        return None
    network = detector.network
    blank = np.zeros((network.height, network.width, 3), np.uint8)
    taken = 1000 * min(timeit.repeat(lambda: network.run(blank, 0, 1), number=1, repeat=3))
    if taken > MAX_DETR_MS:
        log.warning("DETR takes %.0f ms, so the SSD is used. `pose_model: ssd` skips this.", taken)
        return None
    return detector
