"""Other ways to run the network on a GPU, beside TensorRT. Usage: gpu.py

It needs a CUDA build of torch. The FP16 row needs a TensorRT that obeys a graph's own types.
"""

from functools import partial

from gpu_torch import torch_run
from half_precision import in_half_precision

from pose_forecast_node import Forecaster
from pose_forecast_node._util.timing import time_each
from pose_forecast_node.bench import gpu
from pose_forecast_node.bench.paper import eager_job
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.runtime import cuda

forecaster, table = Forecaster.load(backend="cpu"), Table("cpu")
model, info = forecaster.model, forecaster.info
table.add(f"GPU, {PAPER}", time_each({"": eager_job("cuda")}, 2)[""])
gpu.measure(table, model, info, 2)
windows, stream = gpu.sample_windows(info), cuda.Stream(cuda.load_runtime())
for name, prepare in {
    "GPU, ours in eager torch": partial(torch_run, model, info, windows[0], graph=False),
    "GPU, ours as a torch CUDA graph": partial(torch_run, model, info, windows[0], graph=True),
    "GPU, TensorRT FP16": partial(gpu.tensorrt_job, stream, in_half_precision(model)),
}.items():
    gpu.add_row(table, windows, 2, name, prepare, lambda one: forecaster.runner.run(one)[0])
print(table.text())
