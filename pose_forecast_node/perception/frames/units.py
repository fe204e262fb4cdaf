"""Tells metres from other units by the size of the people."""

from collections.abc import Sequence

from pose_forecast_node.errors import InputError

METRES_PER_UNIT = {"metres": 1.0, "millimetres": 0.001, "centimetres": 0.01, "kilometres": 1000.0}
# Relative to the rest pose. Feet give 3.3 as metres and inches 0.39 as centimetres: both are out.
SMALLEST, SMALLEST_IN_METRES, LARGEST = 0.55, 0.35, 2.0
CONFIRMATIONS = 5
UNKNOWN_UNIT = "Nobody has the size of a person in any unit that we know. Publish joints in metres."


def unit_of(size: float) -> str | None:
    """The unit in which someone `size` times the rest pose is a person, if there is one."""
    if SMALLEST_IN_METRES < size < LARGEST:
        return "metres"
    return next((u for u, m in METRES_PER_UNIT.items() if SMALLEST < size * m < LARGEST), None)


class UnitEstimator:
    """Holds a stream's unit, and changes it only on lasting evidence."""

    def __init__(self) -> None:
        self.unit: str | None = None
        self._disagreements = 0

    def scale(self, sizes: Sequence[float]) -> float:
        """Metres per unit, given each person's size relative to the rest pose."""
        units = [unit for size in sizes if (unit := unit_of(size))]
        if sizes and not units:
            raise InputError(UNKNOWN_UNIT)
        if units and self.unit not in units:
            self._disagreements += 1
            if self.unit is not None and self._disagreements < CONFIRMATIONS:
                raise InputError(
                    "The people changed size, as if in other units. Check the tracker."
                )
            self.unit = "metres" if "metres" in units else units[0]
        self._disagreements = 0
        return METRES_PER_UNIT[self.unit or "metres"]
