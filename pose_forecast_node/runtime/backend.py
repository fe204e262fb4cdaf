"""What every backend offers."""

from typing import NamedTuple, Protocol

from pose_forecast_node._util.arrays import Floats


class Ports(NamedTuple):
    """A graph's input, its shape without the batch axis, and its outputs."""

    input: str
    item_shape: tuple[int, ...]
    outputs: list[str]
    batch: int | None = None
    """Its batch size, if that is fixed."""


class Backend(Protocol):
    """Runs a graph with one float32 input. The first axis of input and outputs is the batch."""

    @property
    def name(self) -> str: ...

    def run(self, batch: Floats) -> list[Floats]:
        """The outputs in the graph's order. They belong to the caller."""
        ...
