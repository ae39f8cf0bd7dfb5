"""A card's file: what was measured on it, and how to simulate it. docs/validate.md has the form."""

import csv
import json
import math
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from .catalogue import MEASURES, ValidationError

Curve = dict[float, float]
# A measurement's name, and the point of its curve if it has one.
Key = tuple[str, float | None]
Values = dict[Key, float]


@dataclass
class Card:
    name: str
    title: str
    gpu: str  # a preset, or a file
    bound: float  # percent
    settings: list[str]
    figures: Values = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    rows: dict[str, str] = field(default_factory=dict)  # its name beside each published curve


def number(x: float) -> str:
    return f"{x:.10g}"


def label(key: Key) -> str:
    name, x = key
    return name if x is None else f"{name}@{number(x)}"


def parse_key(text: str) -> Key:
    name, at, x = text.partition("@")
    if name not in MEASURES:
        raise ValueError(f"no program measures '{name}'")
    if bool(at) != bool(MEASURES[name].plot):
        raise ValueError(f"'{name}' is a single figure" if at else f"'{name}' needs a point")
    return name, float(x) if at else None


def positive(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{value!r} is not a positive number")
    return float(value)


def add_measured(card: Card, table: dict[str, object]) -> None:
    for text, value in table.items():
        if text in ("source", "rows"):
            continue
        if not isinstance(value, list):
            card.figures[parse_key(text)] = positive(value)
            continue
        name, _ = parse_key(f"{text}@1")
        card.curves[name] = dict(sorted((positive(x), positive(y)) for x, y in value))
        if "rows" in table:
            card.rows[name] = str(table["rows"])


def read_card(path: Path) -> Card:
    try:
        file = tomllib.loads(path.read_text(encoding="utf-8"))
        for key in set(file) - {"title", "gpu", "bound", "set", "measured"}:
            raise ValueError(f"'{key}' is not a key of a card")
        gpu = str(file["gpu"])
        card = Card(
            path.stem,
            str(file["title"]),
            str(path.parent / gpu) if gpu.endswith(".ini") else gpu,
            positive(file.get("bound", 10)),
            [str(setting) for setting in file.get("set", [])],
        )
        for table in file["measured"]:
            add_measured(card, dict(table))
    except KeyError as error:
        raise ValidationError(f"{path}: it has no {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise ValidationError(f"{path}: {error}") from error
    return card


def write_card(path: Path, title: str, gpu: str, source: str, values: Values) -> None:
    lines = [f"title = {json.dumps(title)}", f"gpu = {json.dumps(gpu)}", "set = []", ""]
    lines += ["[[measured]]", f"source = {json.dumps(source)}"]
    for name in dict.fromkeys(name for name, _ in values):
        points = [(x, y) for (other, x), y in values.items() if other == name]
        pairs = ", ".join(f"[{number(x)}, {y}]" for x, y in points if x is not None)
        lines.append(f"{name} = [{pairs}]" if pairs else f"{name} = {points[0][1]}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def published_curve(folder: Path, card: Card, name: str) -> Curve:
    """The whole of a curve of which the card's file quotes a few points."""
    where = MEASURES[name].published
    if not where or name not in card.rows:
        return card.curves[name]
    path = folder / "curves" / f"{where.file}.csv"
    wanted = {"gpu": card.rows[name], **where.where}
    try:
        with path.open(encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if wanted.items() <= row.items()]
        points = [(math.prod(float(row[x]) for x in where.x), float(row[where.y])) for row in rows]
    except KeyError as error:
        raise ValidationError(f"{path} has no column {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise ValidationError(f"{path}: {error}") from error
    if not points:
        raise ValidationError(f"{path} has no {name} of {card.rows[name]}")
    return dict(sorted((x, y) for x, y in points if x > 0 and y > 0))
