"""Pictures, or a figure that changes, as a GIF."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from pose_forecast_node._util.files import staged


def write_gif(path: Path, figure: Figure, changes: Iterable[None], milliseconds: int) -> None:
    """Takes a picture after each change. Matplotlib's own writer redoes the layout for each."""
    canvas, pictures = FigureCanvasAgg(figure), []
    for _ in changes:
        pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
        figure.set_layout_engine("none")
        pictures.append(Image.frombytes("RGBA", size, pixels).convert("RGB").quantize(48))
    save_gif(path, pictures, milliseconds)


def save_gif(path: Path, pictures: Sequence[Image.Image], milliseconds: int) -> None:
    with staged(path) as scratch:
        first, *rest = pictures
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
