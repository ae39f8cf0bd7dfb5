"""Errors against hardware, and where curves bend."""

import math
from dataclasses import dataclass
from itertools import pairwise

from .cards import Card, Curve, Values, label
from .catalogue import MEASURES, Shape

STEEP = 0.3  # of log y against log x: any less is a plateau
LEAST_STEP = 1.15  # in y, between one plateau and the next
LEAST_PLATEAU = 1.25  # in x
KNEE = 1.1  # a curve has levelled out within this factor of its best
BEND_BOUND = 10.0  # percent


@dataclass(frozen=True)
class Pair:
    name: str
    ours: float | None  # None for a bend that our curve lacks
    hardware: float
    bound: float

    @property
    def error(self) -> float:
        return math.inf if self.ours is None else 100 * (self.ours / self.hardware - 1)

    @property
    def is_within(self) -> bool:
        return abs(self.error) <= self.bound + 1e-9


@dataclass(frozen=True)
class Curves:
    name: str
    ours: Curve
    hardware: Curve
    points: list[Pair]
    bends: list[Pair]


@dataclass(frozen=True)
class Comparison:
    card: Card
    figures: list[tuple[Pair, str]]  # each with its unit
    curves: list[Curves]

    @property
    def pairs(self) -> tuple[list[Pair], list[Pair], list[Pair]]:
        """The figures, the curves' points and their bends."""
        points = [point for curve in self.curves for point in curve.points]
        bends = [bend for curve in self.curves for bend in curve.bends]
        return [pair for pair, _ in self.figures], points, bends


def crossings(curve: Curve, level: float) -> list[float]:
    """Where the curve passes that level, taking it to be straight on logarithmic axes."""
    return [
        x0 * (x1 / x0) ** (math.log(level / y0) / math.log(y1 / y0))
        for (x0, y0), (x1, y1) in pairwise(curve.items())
        if y0 != y1 and min(y0, y1) <= level <= max(y0, y1)
    ]


def steps(curve: Curve) -> list[tuple[float, float]]:
    """The middle of each steep stretch between two plateaus, as (x, y)."""

    def direction(ends: tuple[float, float]) -> int:
        slope = math.log(curve[ends[1]] / curve[ends[0]]) / math.log(ends[1] / ends[0])
        return (slope > STEEP) - (slope < -STEEP)

    stretches: list[tuple[int, float, float]] = []
    for start, end in pairwise(curve):
        if not (sign := direction((start, end))):
            continue
        if stretches and stretches[-1][0] == sign and start < stretches[-1][2] * LEAST_PLATEAU:
            start = stretches.pop()[1]
        stretches.append((sign, start, end))

    found = []
    for _, start, end in stretches:
        first, last = curve[start], curve[end]
        is_between_plateaus = min(curve) < start and end < max(curve)
        if is_between_plateaus and max(first / last, last / first) >= LEAST_STEP:
            middle = math.sqrt(first * last)
            stretch = {x: y for x, y in curve.items() if start <= x <= end}
            found.append((crossings(stretch, middle)[0], middle))
    return found


def knee(curve: Curve) -> float:
    """Where a curve first comes near its best, whether it rises to that or falls."""
    values = list(curve.values())
    level = max(values) / KNEE if values[-1] > values[0] else min(values) * KNEE
    return min(crossings(curve, level), default=min(curve))


def bends(shape: Shape, ours: Curve, hardware: Curve) -> list[tuple[float | None, float]]:
    """Each of the hardware's bends, after ours that answers it."""
    if shape is Shape.JAGGED or len(hardware) < 2:
        return []
    if shape is Shape.KNEE:
        # A knee moves with the spacing of the points, so both curves use the same ones.
        return [(knee(ours), knee({x: y for x, y in hardware.items() if x in ours}))]
    found: list[tuple[float | None, float]] = []
    for x, level in steps(hardware):
        distances = {at: abs(math.log(at / x)) for at in crossings(ours, level)}
        found.append((min(distances, key=distances.__getitem__, default=None), x))
    return found


def compare_curve(card: Card, name: str, whole: Curve, measured: Values) -> Curves:
    plot, quoted = MEASURES[name].plot, card.curves[name]
    assert plot
    ours = {x: measured[name, x] for x in quoted}
    points = [Pair(label((name, x)), ours[x], y, card.bound) for x, y in quoted.items()]
    found = [Pair(name, *bend, BEND_BOUND) for bend in bends(plot.shape, ours, whole)]
    return Curves(name, ours, whole, points, found)


def compare(card: Card, measured: Values, whole: dict[str, Curve]) -> Comparison:
    figures = [
        (Pair(label(key), measured[key], value, card.bound), MEASURES[key[0]].unit)
        for key, value in card.figures.items()
    ]
    curves = [compare_curve(card, name, whole[name], measured) for name in card.curves]
    return Comparison(card, figures, curves)
