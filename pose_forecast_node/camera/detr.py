"""The GPU's person detector: Meta's DETR on ResNet-50, trained on COCO."""

import numpy as np
from safetensors.numpy import load
from scipy.special import softmax

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.boxes import Detecting, around, distinct
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.graph import INPUT, Graph
from pose_forecast_node.camera.keypoints import ImageNetwork, in_image
from pose_forecast_node.runtime.model_file import ModelFile

WIDTH, HEIGHT = 640, 480
MIN_SCORE, MAX_OVERLAP = 0.5, 0.7
_PERSON = 1
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f4")[..., None, None]
_CHANNELS, _HEADS, _LAYERS, _QUERIES, _CLASSES, _STRIDE = 256, 8, 6, 100, 92, 32
_RESNET = "model.backbone.conv_encoder.model"


class Detr:
    """A `BoxDetector` whose scores can be trusted, for 25 times the arithmetic of the SSD."""

    fair, likely = 0.6, 0.9

    def __init__(self, model: ModelFile, backend: str) -> None:
        self.network = ImageNetwork(model, backend)

    def regions(self, width: int, height: int) -> Floats:
        return np.array([[0.0, 0, width, height]])

    def detect(self, rgb: Pixels, region: Floats) -> Detecting:
        yield from ()  # one network, so no pause
        view = self.network.letterbox(rgb)
        shares, logits = self.network.run(self.network.crop(rgb, view), 0, 1)
        corners = around(shares[:, :2], shares[:, 2:]).reshape(-1, 2) * (WIDTH, HEIGHT)
        boxes, scores = in_image(corners, view).reshape(-1, 4), softmax(logits, 1)[:, _PERSON]
        kept = distinct(boxes, scores, MIN_SCORE, MAX_OVERLAP)
        return boxes[kept], scores[kept]


def detr_to_onnx(safetensors: bytes) -> bytes:
    """Takes RGB from 0 to 1. Gives each query's centre and size as shares, and its logits."""
    return _Builder(load(safetensors)).build()


class _Builder(Graph):
    def __init__(self, tensors: dict[str, Floats]) -> None:
        super().__init__()
        self._tensors = tensors

    def build(self) -> bytes:
        features = self._conv(self._resnet(), *self._layer("model.input_projection"))
        cells = self.node("Reshape", features, [1, _CHANNELS, -1])
        memory, places = self.node("Transpose", cells, perm=[0, 2, 1]), self._constant(_places())
        for layer in range(_LAYERS):
            name = f"model.encoder.layers.{layer}"
            placed = self.node("Add", memory, places)
            memory = self._attend(f"{name}.self_attn", memory, placed, placed, memory)
            memory = self._feed_forward(name, memory)
        keys = self.node("Add", memory, places)
        queries = self._tensors["model.query_position_embeddings.weight"][None]
        x, queries_name = self._constant(0 * queries), self._constant(queries)
        for layer in range(_LAYERS):
            name = f"model.decoder.layers.{layer}"
            placed = self.node("Add", x, queries_name)
            x = self._attend(f"{name}.self_attn", x, placed, placed, x)
            placed = self.node("Add", x, queries_name)
            x = self._attend(f"{name}.encoder_attn", x, placed, keys, memory)
            x = self._feed_forward(name, x)
        x = boxes = self._normalised("model.decoder.layernorm", x)
        for layer, activation in enumerate(("Relu", "Relu", "Sigmoid")):
            boxes = self.node(activation, self._linear(f"bbox_predictor.layers.{layer}", boxes))
        logits = self._linear("class_labels_classifier", x)
        outputs = {boxes: [1, _QUERIES, 4], logits: [1, _QUERIES, _CLASSES]}
        return self.serialized([1, 3, HEIGHT, WIDTH], outputs)

    def _resnet(self) -> str:
        x = self.node("Div", self.node("Sub", INPUT, _MEAN[None]), _SPREAD[None])
        x = self.node("Relu", self._conv(x, *self._folded("conv1", "bn1"), stride=2))
        x = self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, blocks in enumerate((3, 4, 6, 3), 1):
            for block in range(blocks):
                name, stride, y = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1, x
                for step in (1, 2, 3):
                    weights = self._folded(f"{name}.conv{step}", f"{name}.bn{step}")
                    y = self._conv(y, *weights, stride=stride if step == 2 else 1)
                    y = self.node("Relu", y) if step < 3 else y
                if not block:
                    weights = self._folded(f"{name}.downsample.0", f"{name}.downsample.1")
                    x = self._conv(x, *weights, stride=stride)
                x = self.node("Relu", self.node("Add", y, x))
        return x

    def _layer(self, name: str) -> tuple[Floats, Floats]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]

    def _folded(self, conv: str, batch_norm: str) -> tuple[Floats, Floats]:
        name = f"{_RESNET}.{batch_norm}"
        gain, bias = self._layer(name)
        gain = gain / np.sqrt(self._tensors[f"{name}.running_var"] + 1e-5)
        weight = self._tensors[f"{_RESNET}.{conv}.weight"] * gain[:, None, None, None]
        return weight, bias - gain * self._tensors[f"{name}.running_mean"]

    def _conv(self, x: str, weight: Floats, bias: Floats, stride: int = 1) -> str:
        pads = [weight.shape[-1] // 2] * 4
        return self.node("Conv", x, weight, bias, strides=[stride] * 2, pads=pads)

    def _constant(self, values: Floats) -> str:
        return self.node("Identity", values.astype("f4"))

    def _linear(self, name: str, x: str) -> str:
        weight, bias = self._layer(name)
        return self.node("Add", self.node("MatMul", x, weight.T), bias)

    def _normalised(self, name: str, x: str) -> str:
        x = self.node("Sub", x, self.node("ReduceMean", x, axes=[-1]))
        variance = self.node("ReduceMean", self.node("Mul", x, x), axes=[-1])
        x = self.node("Div", x, self.node("Sqrt", self.node("Add", variance, np.float32(1e-5))))
        gain, bias = self._layer(name)
        return self.node("Add", self.node("Mul", x, gain), bias)

    def _attend(self, name: str, x: str, query: str, key: str, value: str) -> str:
        size = _CHANNELS // _HEADS

        def heads(part: str, source: str, order: list[int]) -> str:
            projected = self._linear(f"{name}.{part}_proj", source)
            split = self.node("Reshape", projected, [1, -1, _HEADS, size])
            return self.node("Transpose", split, perm=order)

        scores = self.node("MatMul", heads("q", query, [0, 2, 1, 3]), heads("k", key, [0, 2, 3, 1]))
        shares = self.node("Softmax", self.node("Mul", scores, np.float32(size**-0.5)), axis=-1)
        mixed = self.node("MatMul", shares, heads("v", value, [0, 2, 1, 3]))
        mixed = self.node("Transpose", mixed, perm=[0, 2, 1, 3])
        change = self._linear(f"{name}.out_proj", self.node("Reshape", mixed, [1, -1, _CHANNELS]))
        return self._normalised(f"{name}_layer_norm", self.node("Add", x, change))

    def _feed_forward(self, name: str, x: str) -> str:
        change = self._linear(f"{name}.fc2", self.node("Relu", self._linear(f"{name}.fc1", x)))
        return self._normalised(f"{name}.final_layer_norm", self.node("Add", x, change))


def _places() -> Floats:
    """The sine encoding (1, cells, channels) of each cell's row, then of its column."""
    cells = np.array([HEIGHT, WIDTH]) // _STRIDE
    turns = 2 * np.pi * (np.indices(tuple(cells)).reshape(2, -1).T + 1) / cells
    angles = turns[..., None] / 10000 ** (np.arange(_CHANNELS // 4) / (_CHANNELS // 4))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(1, -1, _CHANNELS)
