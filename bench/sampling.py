"""Measures --sample against full and functional runs. docs/sampling.md has the method."""

import argparse
import hashlib
import json
import sys
from pathlib import Path

from measure import HERE, Bench, print_header, print_row

LONG = "long"  # the folder of the programs


def full_cycles(bench: Bench, name: str, scale: float, settings: list[str], reuse: bool) -> int:
    """A full run takes minutes, so its cycles are kept, under a name for what was run."""
    what = (HERE / f"{name}.cu").read_text() + repr((scale, settings))
    kept = bench.folder / f"{name}-{hashlib.sha256(what.encode()).hexdigest()[:12]}.cycles"
    if not (reuse and kept.exists()):
        kept.write_text(str(bench.stats(name, scale, *settings)["total"]["cycles"]))
    return int(kept.read_text())


def parse_arguments() -> argparse.Namespace:
    known = sorted(source.stem for source in (HERE / LONG).glob("*.cu"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simtlab", type=Path)
    parser.add_argument("folder", type=Path, help="for the programs and their statistics")
    parser.add_argument("--program", action="append", choices=known, help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="of each program's work")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--runs", type=int, default=2, help="of which the fastest counts")
    parser.add_argument("--reuse", action="store_true", help="the cycles of earlier full runs")
    arguments = parser.parse_args()
    arguments.program = arguments.program or known
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    bench = Bench(arguments.simtlab, arguments.folder)
    (bench.folder / LONG).mkdir(parents=True, exist_ok=True)
    stats = bench.folder / "sampled.json"
    settings = [f"--set={setting}" for setting in arguments.set]
    print_header(
        "Program",
        "PTX warp instructions",
        "Full cycles",
        "Error",
        "Bound",
        "Timed",
        "Functional, CPU s",
        "Sampled ÷ functional",
    )
    beyond = []
    for program in arguments.program:
        name = f"{LONG}/{program}"
        # They take turns, so that a change in the host's load falls on both.
        pairs = [
            [
                bench.run(name, arguments.scale, mode, f"--stats={stats}", *settings).cpu
                for mode in ("--functional", "--sample")
            ]
            for _ in range(arguments.runs)
        ]
        functional, sampled = (min(seconds) for seconds in zip(*pairs))
        total = json.loads(stats.read_text())["total"]
        cycles = full_cycles(bench, name, arguments.scale, settings, arguments.reuse)
        margin = total.get("estimate.margin", 0)
        print_row(
            program,
            f"{total['ptx_warp_instructions']:,}",
            f"{cycles:,}",
            f"{total['cycles'] / cycles - 1:+.2%}",
            f"{margin / total['cycles']:.1%}",
            f"{1 - total.get('estimate.warp_instructions', 0) / total['warp_instructions']:.1%}",
            f"{functional:.1f}",
            f"{sampled / functional:.2f}",
        )
        if abs(total["cycles"] - cycles) > margin:
            beyond.append(program)
    if beyond:
        sys.exit(f"The error is beyond its bound in {', '.join(beyond)}.")


if __name__ == "__main__":
    main()
