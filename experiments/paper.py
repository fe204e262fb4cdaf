"""Checks the authors' checkpoint against their outputs, and plots variance by initialisation.

Usage: paper.py DATA PLOT.png, DATA holding paper/model-iter-40000.pth and paper/vectors.npz.
"""

import sys
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from matplotlib.figure import Figure

from pose_forecast_node import Forecaster
from pose_forecast_node.training.config import Initialisation, PaperShape
from pose_forecast_node.training.paper.checkpoint import export_authors_checkpoint
from pose_forecast_node.training.paper.network import PaperNetwork

folder = Path(sys.argv[1], "paper")
with tempfile.TemporaryDirectory() as scratch, np.load(folder / "vectors.npz") as vectors:
    export_authors_checkpoint(folder / "model-iter-40000.pth", Path(scratch, "paper.onnx"))
    forecast = Forecaster.load(Path(scratch, "paper.onnx"), backend="cpu").predict(
        vectors["history"]
    )
    print(f"Largest difference: {np.abs(forecast.positions - vectors['forecast']).max():.1e} m")


@torch.no_grad()
def variances(scheme, seed, whole_layer):
    """After each layer, for unit normal input."""
    torch.manual_seed(seed)
    x, found = torch.randn(32, 3, 10, 36), [1.0]
    for layer in PaperNetwork(18, PaperShape(initialisation=scheme)).layers:
        if not whole_layer:  # the path that the paper's derivation is about
            layer.channels.bias.zero_()
            layer.channels_norm = layer.dropout = torch.nn.Identity()
            layer.residual_norm.weight.zero_()
        x = layer(x)
        found.append(float(x.var()))
    return found


figure = Figure((9, 3.6), layout="constrained")
titles = ("The three products and PReLU alone", "As built: batch norm makes all four alike")
for axes, title, whole_layer in zip(figure.subplots(1, 2), titles, (False, True), strict=True):
    for scheme in get_args(Initialisation):
        curve = np.median([variances(scheme, seed, whole_layer) for seed in range(5)], axis=0)
        axes.plot(curve, "o-", label=scheme)
        print(f"{title}, {scheme}: {curve[-1]:.2g} after the last layer")
    axes.axhline(1, color="gray", lw=0.8, zorder=0)
    axes.set(
        title=title,
        xlabel="Layer",
        ylabel="Activation variance",
        yscale="linear" if whole_layer else "log",
    )
figure.axes[0].legend(title="Initialisation")
figure.axes[1].set_ylim(0, 2)
figure.savefig(sys.argv[2], dpi=100)
