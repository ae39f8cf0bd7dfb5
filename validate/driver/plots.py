"""A card's curves as one SVG file: lines for the hardware, and markers for simtlab."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .catalogue import MEASURES, Plot
from .compare import Comparison, Curves

# Okabe and Ito's colours suit any colour vision, and the markers tell curves apart in grey.
STYLES = [("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"), ("#cc79a7", "D")]
COLUMNS = 2


def draw(axes: Axes, plot: Plot, curves: list[Curves]) -> None:
    for curve, (colour, marker) in zip(curves, STYLES):
        first, last = min(curve.ours), max(curve.ours)
        shown = {x: y for x, y in curve.hardware.items() if first <= x <= last}
        axes.plot(list(shown), list(shown.values()), color=colour, linewidth=1.2)
        x, y = list(curve.ours), list(curve.ours.values())
        axes.plot(x, y, marker, color=colour, markersize=4, fillstyle="none", label=curve.name)
    if plot.is_logarithmic:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=MEASURES[curves[0].name].unit)
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)


def write_plots(comparison: Comparison, path: Path) -> None:
    groups: dict[Plot, list[Curves]] = {}
    for curve in comparison.curves:
        plot = MEASURES[curve.name].plot
        assert plot
        groups.setdefault(plot, []).append(curve)
    rows = -(-len(groups) // COLUMNS)
    # The salt and the missing date make the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "-", "font.size": 9}):
        figure = Figure(figsize=(4.6 * COLUMNS, 2.9 * rows + 0.3), layout="constrained")
        figure.suptitle(f"{comparison.card.title} (lines) and simtlab (markers)")
        for place, (plot, curves) in enumerate(groups.items(), 1):
            draw(figure.add_subplot(rows, COLUMNS, place), plot, curves)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
