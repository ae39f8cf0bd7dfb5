"""Comparisons as Markdown, which also reads well on a terminal."""

from pathlib import Path
from statistics import fmean

from .catalogue import ValidationError
from .compare import Comparison, Curves, Pair

START, END = "<!-- make validate: start -->\n", "<!-- make validate: end -->\n"


def table(header: list[str], alignment: str, rows: list[list[str]]) -> str:
    """Each character of the alignment is < or >."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows)]
    rule = ["-" * (w - 1) + (":" if a == ">" else "-") for a, w in zip(alignment, widths)]
    return "".join(
        "| " + " | ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, alignment, widths)) + " |\n"
        for row in (header, rule, *rows)
    )


def rounded(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def marked(text: str, pair: Pair) -> str:
    return text if pair.is_within else f"**{text}**"


def error(pair: Pair) -> str:
    return marked(f"{pair.error:+.1f}%", pair)


def tally(pairs: list[Pair]) -> str:
    return f"{sum(pair.is_within for pair in pairs)} of {len(pairs)}" if pairs else ""


def mean_error(pairs: list[Pair]) -> str:
    return f"{fmean(abs(pair.error) for pair in pairs):.1f}%" if pairs else ""


def figure_row(pair: Pair, unit: str) -> list[str]:
    return [pair.name, rounded(pair.ours), rounded(pair.hardware), unit, error(pair)]


def curve_row(curve: Curves) -> list[str]:
    worst = max(curve.points, key=lambda pair: abs(pair.error))
    bends = [marked(f"{rounded(b.ours)} ({rounded(b.hardware)})", b) for b in curve.bends]
    where = f"{error(worst)} at {worst.name.partition('@')[2]}"
    return [curve.name, tally(curve.points), mean_error(curve.points), where, ", ".join(bends)]


def details(comparison: Comparison, every_point: bool = False) -> str:
    card = comparison.card
    settings = "".join(f" --set {setting}" for setting in card.settings)
    parts = [f"### {card.title}\n", f"`--gpu {card.gpu}{settings}`, bound {card.bound:g}%\n"]
    rows = [figure_row(*figure) for figure in comparison.figures]
    if every_point:
        rows += [figure_row(point, "") for point in comparison.pairs[1]]
    if rows:
        parts.append(table(["Figure", "simtlab", "Hardware", "Unit", "Error"], "<>><>", rows))
    if comparison.curves:
        header = ["Curve", "Points within", "Mean error", "Worst", "Bends (hardware's)"]
        parts.append(table(header, "<>><<", [curve_row(curve) for curve in comparison.curves]))
    return "\n".join(parts)


def summary(comparisons: list[Comparison]) -> str:
    header = ["Card", "Preset", "Bound", "Figures within", "Mean error"]
    header += ["Curves' points within", "Mean error", "Bends within"]
    rows = []
    for comparison in comparisons:
        card, (figures, points, bends) = comparison.card, comparison.pairs
        rows.append([card.name, Path(card.gpu).name, f"{card.bound:g}%"])
        rows[-1] += [tally(figures), mean_error(figures), tally(points), mean_error(points)]
        rows[-1] += [tally(bends)]
    return table(header, "<<>>>>>>", rows)


def rewrite_page(page: Path, comparisons: list[Comparison], plots: str) -> None:
    """Replaces what lies between the page's two marks."""
    before, start, rest = page.read_text(encoding="utf-8").partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise ValidationError(f"{page} lacks the marks that its results go between")
    parts = [summary(comparisons)]
    for comparison in comparisons:
        parts.append(details(comparison))
        if comparison.curves:
            card = comparison.card
            parts.append(f"![Curves of the {card.title}]({plots}/{card.name}.svg)\n")
    page.write_text(before + start + "\n".join(parts) + end + after, encoding="utf-8")
