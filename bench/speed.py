"""Measures simtlab's speed and memory. docs/performance.md has the method."""

import argparse
import csv
import shlex
from pathlib import Path
from statistics import geometric_mean

from measure import HERE, RUNS, Bench, cost_of, print_header, print_row

REFERENCE_YARDSTICK = 0.42  # seconds, on the machine that functional rates are scaled to


def recorded(file: str) -> list[dict[str, str]]:
    with open(HERE / file) as lines:
        return list(csv.DictReader(lines))


PROGRAMS = [row["program"] for row in recorded("gpgpu-sim.csv")]


def against_peer(bench: Bench, file: str, peer: str | None) -> None:
    yardstick = bench.yardstick()
    columns = ["Program", "Scale", "CPU s", "Peak MiB", "PTX warp instructions/s"]
    columns += ["GPGPU-Sim s, scaled", "Ratio"]
    print_header(*columns, *(["GPGPU-Sim s, run here", "Ratio"] if peer else []))
    ratios: list[list[float]] = []
    for row in recorded(file):
        name, scale = row["program"], int(row.get("scale", 1))
        theirs = [float(row["cpu_s"]) * yardstick / float(row["yardstick_s"])]
        if peer:
            theirs.append(cost_of(*shlex.split(peer), name, scale).cpu)
        ours = bench.best(name, scale)
        rate = f"{bench.instructions(name, scale) / ours.cpu:,.0f}"
        cells = [f"{seconds:.1f} | {seconds / ours.cpu:.0f}" for seconds in theirs]
        print_row(name, scale, f"{ours.cpu:.3f}", f"{ours.mebibytes:.0f}", rate, *cells)
        ratios.append([seconds / ours.cpu for seconds in theirs])
    means = [f" | {geometric_mean(column):.0f}" for column in zip(*ratios)]
    print_row("Geometric mean", "", "", "", "", *means)
    print(f"\nThe yardstick took {yardstick:.3f} s.")


def functional(bench: Bench) -> None:
    yardstick = bench.yardstick()
    scaling = yardstick / REFERENCE_YARDSTICK
    print_header("Program", "CPU s", "Million a second", "Scaled", "While simulating", "Scaled")
    rates = []
    for name in PROGRAMS:
        runs = [bench.stats(name, 64, "--functional") for _ in range(RUNS)]
        millions = runs[0]["total"]["ptx_warp_instructions"] / 1e6
        whole = min(run["host"]["cpu_seconds"] for run in runs)
        simulating = min(run["host"]["simulation"]["work_seconds"] for run in runs)
        rates.append([millions / s * by for s in (whole, simulating) for by in (1, scaling)])
        print_row(name, f"{whole:.2f}", *(f"{rate:.0f}" for rate in rates[-1]))
    print_row("Geometric mean", "", *(f"{geometric_mean(column):.0f}" for column in zip(*rates)))
    print(f"\nThe yardstick took {yardstick:.3f} s.")


def threads(bench: Bench) -> None:
    columns = ["Program", "One thread, s", "Two", "Sixteen", "Two, in each of two runs"]
    print_header(*columns, "Serial share", "Projected on 16")
    gains = []
    for name in PROGRAMS:
        ways = [(1, 1), (2, 1), (16, 1), (1, 2), (2, 2)]
        rounds = [
            [bench.run(name, 8, f"--threads={n}", copies=copies).wall for n, copies in ways]
            for _ in range(RUNS)
        ]
        one, two, many, one_each, two_each = (min(walls) for walls in zip(*rounds))
        runs = [bench.stats(name, 8, "--threads=16")["host"]["simulation"] for _ in range(RUNS)]
        spent = min(runs, key=lambda run: run["shortest_seconds"])
        projected = spent["work_seconds"] / spent["shortest_seconds"]
        gains.append([one / two, one / many, one_each / two_each, projected])
        cells = [f"{gain:.2f}×" for gain in gains[-1]]
        serial = spent["serial_seconds"] / spent["work_seconds"]
        print_row(name, f"{one:.2f}", *cells[:3], f"{serial:.1%}", cells[3])
    means = [f"{geometric_mean(column):.2f}×" for column in zip(*gains)]
    print_row("Geometric mean", "", *means[:3], "", means[3])


def growth(bench: Bench) -> None:
    columns = ["Program", "ns an instruction at 16", "At 160", "Growth"]
    print_header(*columns, "Peak MiB at 160", "Beyond its data")
    for name in PROGRAMS:
        small, large = bench.best(name, 16), bench.run(name, 160)
        before = small.cpu / bench.instructions(name, 16) * 1e9
        after = large.cpu / bench.instructions(name, 160) * 1e9
        # With no timing, the simulator's own memory does not depend on the scale.
        empty, full = (bench.run(name, scale, "--functional").mebibytes for scale in (0.125, 160))
        times = f"{before:.0f}", f"{after:.0f}", f"{after / before - 1:+.0%}"
        print_row(name, *times, f"{large.mebibytes:.0f}", f"{large.mebibytes - full + empty:.0f}")

    print_header("saxpy on 8 MiB of an 80 GiB `a100`", "Peak MiB")
    for title, floats in ("8 MiB allocated", 1 << 20), ("78 GiB allocated", 39 << 28):
        launch = ["--grid=4096", "--block=256", f"--arg={1 << 20}", "--arg=2"]
        launch += [f"--arg=f32[{floats}]"] * 2
        kernel = HERE.parent / "examples/saxpy.ptx"
        cost = cost_of(
            bench.simtlab, "run", "--quiet", "--threads=1", "--gpu=a100", kernel, *launch
        )
        print_row(title, f"{cost.mebibytes:.0f}")


def observing(bench: Bench) -> None:
    print_header("Program", "`--stats`, timed", "`--check`, functional")
    for name in PROGRAMS:
        profiled = bench.best(name, 4, "--stats=/dev/null").cpu / bench.best(name, 4).cpu
        plain = bench.best(name, 16, "--functional").cpu
        checked = bench.best(name, 16, "--functional", "--check").cpu / plain
        print_row(name, f"{profiled:.2f}×", f"{checked:.1f}×")


def main() -> None:
    peers = {"default": "gpgpu-sim.csv", "large": "gpgpu-sim-large.csv"}
    others = {part.__name__: part for part in (functional, threads, growth, observing)}
    parts = [*peers, *others]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simtlab", type=Path)
    parser.add_argument("folder", type=Path, help="for the built programs")
    parser.add_argument("--only", action="append", choices=parts, help="may be repeated")
    parser.add_argument("--peer", metavar="COMMAND", help="runs GPGPU-Sim, given NAME and SCALE")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.simtlab, options.folder)
    for part in options.only or parts:
        print(f"\n## {part.capitalize()}")
        if part in peers:
            against_peer(bench, peers[part], options.peer)
        else:
            others[part](bench)


if __name__ == "__main__":
    main()
