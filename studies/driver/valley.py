"""Guz's performance valley: a sweep over thread count, beside the paper's analytical model.

Nothing in the model is fitted. Its inputs are the configuration, the kernel's shape, and two
latencies that another program measures.
"""

import json
import re
from dataclasses import dataclass

from .pages import Finding, code, findings_table, table, write_page
from .simtlab import AS_WRITTEN, Simtlab
from .study import ROOT, STUDIES, Row, StudyError, description, read_rows, results_path, write_rows

# As in workloads/valley.cu.
WORDS, READS, WORD_BYTES, WARP = 16, 2048, 4, 32


@dataclass
class Model:
    elements: float  # threads that can compute at once
    cpi: float  # of one thread, without memory
    reads_per_instruction: float
    cache_bytes: int
    hit_latency: float
    miss_latency: float
    bytes_per_cycle: float

    def hit_rate(self, threads: int) -> float:
        """Reads are uniformly random, so they hit as often as their share of the data is held."""
        return min(1, self.cache_bytes / (threads * WORDS * WORD_BYTES))

    def ipc(self, threads: int) -> float:
        misses = 1 - self.hit_rate(threads)
        latency = (1 - misses) * self.hit_latency + misses * self.miss_latency
        threads_to_fill = self.elements * (1 + latency * self.reads_per_instruction / self.cpi)
        computing = self.elements / self.cpi * min(1, threads / threads_to_fill)
        traffic = self.reads_per_instruction * WORD_BYTES * misses
        return min(computing, self.bytes_per_cycle / traffic) if traffic else computing

    def inputs(self) -> list[list[str]]:
        return [
            ["Processing elements", "Issue rate × cycles an instruction", f"{self.elements:.0f}"],
            ["Cycles an instruction", "`float.latency`, for all but reads", f"{self.cpi:.1f}"],
            ["Reads an instruction", "The compiled kernel", f"{self.reads_per_instruction:.3f}"],
            ["Working set of a thread, bytes", "The kernel", f"{WORDS * WORD_BYTES}"],
            ["Cache, bytes", "`l1.size`", f"{self.cache_bytes}"],
            ["Hit latency, cycles", "`validate/latency.cu`", f"{self.hit_latency:.0f}"],
            ["Miss latency, cycles", "`validate/latency.cu`", f"{self.miss_latency:.0f}"],
            ["Bandwidth, bytes a cycle", "`l1.fill_width`", f"{self.bytes_per_cycle:.0f}"],
        ]


def build_model(simtlab: Simtlab, gpu: str, settings: list[str], run: Row) -> Model:
    """Of the run, it uses only the count of instructions, which no timing changes."""
    machine = [f"--gpu={gpu}", *(f"--set={setting}" for setting in [AS_WRITTEN, *settings])]
    config = json.loads(simtlab.call("config", "--json", *machine))
    kibibytes = config["l1.size"] // 1024
    footprints = f"chase@{kibibytes // 4},{kibibytes * 16}"
    chase = ROOT / "validate/latency.cu"
    printed = simtlab.call("run", "--quiet", *machine, chase, footprints)
    hit, miss = map(float, re.findall(r"([\d.]+) cycles", printed))
    reads = int(run["threads"]) * READS / int(run["thread_instructions"])
    cpi = config["float.latency"] * (1 - reads)
    issue_rate = WARP * config["core.schedulers"] / config["issue.interval"]
    return Model(
        issue_rate * cpi, cpi, reads, config["l1.size"], hit, miss, config["l1.fill_width"]
    )


def point(curve: str, threads: int, ipc: float, hit_rate: float) -> Row:
    numbers = {"ipc": f"{ipc:.3f}", "hit_rate": f"{hit_rate:.3f}"}
    return {"program": curve, "threads": str(threads), "status": "ok", **numbers}


def shape_of(points: list[Row], curve: str) -> list[str]:
    """Where the first peak and the floor are, and how the floor and the far end compare with it."""
    ipc = {int(p["threads"]): float(p["ipc"]) for p in points if p["program"] == curve}
    counts = sorted(ipc)
    peak = next((a for a, b in zip(counts, counts[1:]) if ipc[b] < ipc[a]), counts[-1])
    floor = min((count for count in counts if count >= peak), key=lambda count: ipc[count])
    if not ipc[floor] < ipc[peak] < ipc[counts[-1]]:
        raise StudyError(f"the {curve} curve does not show both sides of a valley")
    return [f"{ipc[count] / ipc[peak]:.2f}× at {count}" for count in (floor, counts[-1])]


def findings(name: str) -> list[Finding]:
    points = read_rows(results_path(name))
    places = ("The valley's floor", "The most threads")
    return [
        Finding("Thread count", f"{place}, over the first peak", f"{model} (model)", ours)
        for place, model, ours in zip(
            places, shape_of(points, "model"), shape_of(points, "simulated")
        )
    ]


def run(simtlab: Simtlab, name: str) -> None:
    study = description(name)
    span = study["threads"]
    counts = range(span["first"], span["last"] + 1, span["step"])
    vary = f"--vary=threads={','.join(map(str, counts))}"
    runs = simtlab.sweep(study["gpu"], study["set"], ["valley {threads}"], vary)
    model = build_model(simtlab, study["gpu"], study["set"], runs[0])

    simulated = [
        point(
            "simulated",
            int(run["threads"]),
            int(run["thread_instructions"]) / int(run["cycles"]),
            1 - int(run["l1.misses"]) / int(run["l1.accesses"]),
        )
        for run in runs
    ]
    modelled = [point("model", n, model.ipc(n), model.hit_rate(n)) for n in counts]
    write_rows(results_path(name), simulated + modelled)
    chart = [f"--svg={STUDIES / name}.svg", "--label=Thread instructions a cycle"]
    apart = ["--apart=simulated", "--apart=model"]
    simtlab.compare(simulated + modelled, "--absolute", "--metric=ipc", *apart, *chart)

    rows = [
        [ours["threads"], ours["ipc"], theirs["ipc"], ours["hit_rate"], theirs["hit_rate"]]
        for ours, theirs in zip(simulated, modelled)
    ]
    claims = findings_table(findings(name))
    parts = [
        "## Results",
        f"{study['paper']}. The GPU is `{study['gpu']}`, with {code(study['set'])}.",
        f"![Performance against thread count]({name}.svg)",
        claims,
        table(["The model's input", "From", "Value"], model.inputs(), 2),
        table(["Threads", "Instructions a cycle", "Model", "Hit rate", "Model"], rows, 0),
    ]
    write_page(name, study["title"], parts)
    print(claims)
