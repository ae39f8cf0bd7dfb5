"""Building the benchmarks and timing their runs, for speed.py and sampling.py."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RUNS = 3


@dataclass(order=True)
class Cost:
    cpu: float  # user and system seconds, of the whole process tree
    wall: float
    mebibytes: float


def cost_of(*command: object, copies: int = 1) -> Cost:
    """Of the last to end, if several copies run at once."""
    words = [str(word) for word in command]
    messages = subprocess.DEVNULL if "--check" in words else None  # findings would break the table
    start = time.monotonic()
    processes = [
        subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=messages) for _ in range(copies)
    ]
    for process in processes:
        _, status, usage = os.wait4(process.pid, 0)
        # --check exits with 1 after a finding, such as bfs's race.
        if status != 0 and not ("--check" in words and os.waitstatus_to_exitcode(status) == 1):
            sys.exit(f"{' '.join(words)} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


@dataclass
class Bench:
    simtlab: Path
    folder: Path

    def program(self, name: str) -> Path:
        sources, program = [HERE / f"{name}.cu", *HERE.glob("*.h")], self.folder / name
        if not program.exists() or any(
            s.stat().st_mtime > program.stat().st_mtime for s in sources
        ):
            command = [self.simtlab, "build", "--", "nvcc", "-O2", sources[0], "-o", program]
            subprocess.run([str(word) for word in command], check=True)
        return program

    def run(self, name: str, scale: float, *options: str, copies: int = 1) -> Cost:
        """On v100 and one thread, unless the options say otherwise."""
        usual = ["--quiet", "--gpu=v100", "--threads=1"]
        program = self.program(name)
        return cost_of(self.simtlab, "run", *usual, *options, program, scale, copies=copies)

    def best(self, name: str, scale: float, *options: str) -> Cost:
        return min(self.run(name, scale, *options) for _ in range(RUNS))

    def stats(self, name: str, scale: float, *options: str) -> Any:
        path = self.folder / "stats.json"
        self.run(name, scale, f"--stats={path}", *options)
        return json.loads(path.read_text())

    def instructions(self, name: str, scale: float) -> int:
        return int(self.stats(name, scale, "--functional")["total"]["ptx_warp_instructions"])

    def yardstick(self) -> float:
        program = self.folder / "yardstick"
        subprocess.run(["cc", "-O2", HERE / "yardstick.c", "-o", program], check=True)
        outputs = [subprocess.check_output([program], text=True) for _ in range(RUNS)]
        return min(float(re.findall(r"\d+\.\d+", output)[0]) for output in outputs)


def print_header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(str(cell) for cell in cells)} |", flush=True)
