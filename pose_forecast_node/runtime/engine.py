"""Builds TensorRT engines (8.5 to 11, and TensorRT-RTX) and keeps them on disk."""

import hashlib
import importlib
import logging
from collections import deque
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import BackendError
from pose_forecast_node.runtime.model_file import ModelFile

log = logging.getLogger(__name__)
_DIGEST_BYTES = 32


def load_tensorrt() -> Any:
    problems = []
    for name in ("tensorrt", "tensorrt_rtx"):
        try:
            return importlib.import_module(name)
        except (ImportError, OSError) as error:
            problems.append(str(error))
    raise BackendError(f"TensorRT is not installed ({'; '.join(problems)}); see docs/gpu.md")


@cache
def logger_of(trt: Any) -> Any:
    """TensorRT keeps a pointer to the first logger it is given, so that one must live on."""

    class Logger(trt.ILogger):  # type: ignore[misc]
        """A call that fails returns only None or False. The cause comes here."""

        def __init__(self) -> None:
            super().__init__()
            self.errors: deque[str] = deque(maxlen=3)

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.ERROR):
                self.errors.append(message)

    return Logger()


def failure(trt: Any, what: str) -> BackendError:
    errors = logger_of(trt).errors
    cause = " ".join(errors).strip(" .")
    errors.clear()
    return BackendError(f"TensorRT {trt.__version__} {what}{': ' * bool(cause)}{cause}")


def wants_user_memory(trt: Any) -> bool:
    """TensorRT-RTX may allocate while it runs, which a CUDA graph forbids, unless told not to."""
    return hasattr(trt.BuilderFlag, "REQUIRE_USER_ALLOCATION")


def build_engine(trt: Any, model: ModelFile, shape: tuple[int, ...]) -> bytes:
    """An engine for exactly this input shape."""
    builder, kinds = trt.Builder(logger_of(trt)), trt.NetworkDefinitionCreationFlag
    flags = 1 << int(kinds.EXPLICIT_BATCH) if hasattr(kinds, "EXPLICIT_BATCH") else 0  # for 8.5
    network = builder.create_network(flags)
    parser = trt.OnnxParser(network, logger_of(trt))
    if not parser.parse(model.graph):
        problems = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
        raise BackendError(f"TensorRT {trt.__version__} cannot parse {model.path}: {problems}")
    config = builder.create_builder_config()
    # TF32 keeps three digits: a centimetre's error for someone ten metres away.
    config.clear_flag(trt.BuilderFlag.TF32)
    if wants_user_memory(trt):
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    profile = builder.create_optimization_profile()
    profile.set_shape(network.get_input(0).name, shape, shape, shape)
    config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise failure(trt, f"could not build an engine for {model.path}")
    return bytes(plan)


def engine_path(trt: Any, model: ModelFile, shape: tuple[int, ...], gpu: str) -> Path:
    """An engine fits only the model, GPU and TensorRT that it was built with."""
    key = repr((model.digest, shape, gpu, trt.__name__, trt.__version__))
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    return platformdirs.user_cache_path("pose_forecast_node") / f"{name}.engine"


def read_engine(path: Path) -> bytes | None:
    """None if absent or damaged. TensorRT trusts its input, and a damaged plan can crash it."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, plan = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return plan if hashlib.sha256(plan).digest() == digest else None


def store_engine(path: Path, plan: bytes) -> None:
    try:
        with staged(path) as scratch:
            scratch.write_bytes(hashlib.sha256(plan).digest() + plan)
    except OSError as error:
        log.warning("The engine will be built again at the next start: %s", error)
