"""The rows that `pose-forecast bench` measures, and how they are shown."""

from dataclasses import dataclass, field

from pose_forecast_node._util.timing import Timing

PAPER = "paper's network, eager torch"


@dataclass
class Table:
    """Timings in milliseconds and other figures, by row name."""

    backend: str
    timings: dict[str, dict[str, float]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """What could not be measured on this machine, and why."""

    def add(self, name: str, timing: Timing, against: str = "", **figures: float) -> None:
        """`against` names an earlier row that does the same work. Both ratios are to its p50."""
        if against in self.timings:
            p50, p99 = (round(self.timings[against]["p50_ms"] / ms, 1) for ms in timing)
            spread = round(timing.p99_ms / timing.p50_ms, 1)
            figures = {"times_faster": p50, "at_p99": p99, "p99_over_p50": spread} | figures
        self.timings[name] = timing._asdict() | figures

    def text(self) -> str:
        width = max(map(len, self.timings), default=0) + 2
        lines = [f"{'Backend ' + self.backend:<{width}}{'p50 ms':>11}{'p99 ms':>11}"]
        for name, row in self.timings.items():
            p50, p99, *_ = (f"{ms:.{0 if ms > 100 else 2}f}" for ms in row.values())
            others = ", ".join(f"{v:g} {k.replace('_', ' ')}" for k, v in list(row.items())[2:])
            lines.append(f"{name:<{width}}{p50:>11}{p99:>11}  {others}".rstrip())
        return "\n".join(lines + [f"Left out: {k}. {why}" for k, why in self.left_out.items()])
