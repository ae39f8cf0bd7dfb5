"""Energy, samples and traces."""

import csv
import os
import re
import signal
from decimal import Decimal

from harness import SAXPY_PTX, SIMTLAB, Case, program, wait_until

WINDOWS = ["sim.window=0", "sim.window=1", "sim.window=7", "sim.step=true"]
SMALL = ["--gpu", "gtx480", "--set", "core.count=3", "--set", "launch.latency=100"]
TRACES = ["--trace-instructions", "issues.csv", "--trace-memory", "memory.csv"]
HEAD = ".version 9.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u64 p) {\n"
REUSE = """.reg .u64 %p, %p2; .reg .u32 %v; ld.param.u64 %p, [p];
ld.global.u32 %v, [%p+32]; cvt.u64.u32 %p2, %v; add.u64 %p, %p, %p2;
ld.global.u32 %v, [%p+36];
atom.global.add.u32 %v, [%p+128], %v; ret; }
"""
SPIN = """.reg .u64 %p; ld.param.u64 %p, [p];
again: red.global.add.u32 [%p], 1; bra again; }
"""
# Two launches, with copies of about three million cycles between them.
GAP = """
__global__ void touch(int *data) { data[threadIdx.x] = 1; }
int main() {
    static char host[16 << 20];
    int *data;
    cudaMalloc(&data, sizeof host);
    touch<<<1, 32>>>(data);
    cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
    touch<<<1, 32>>>(data);
}
"""


def saxpy(count, threads=128):
    shape = ["--grid", -(-count // threads), "--block", threads]
    buffer = ["--arg", f"f32[{count}]"]
    return [SAXPY_PTX, *shape, "--arg", count, "--arg", 2, *buffer, *buffer]


class Observing(Case):
    def rows(self, name):
        with (self.folder / name).open(newline="") as file:
            return list(csv.DictReader(line for line in file if not line.startswith("#")))

    def kernel(self, body, name="k.ptx"):
        (self.folder / name).write_text(HEAD + body)
        return [name, "--arg", "u32[64]"]

    def adds_up(self, stats):
        rows = self.rows("s.csv")
        for name in list(rows[0])[1:]:
            column = sum(Decimal(row[name]) for row in rows)
            self.assertEqual(column, Decimal(str(stats["total"][name])), name)
        return rows


class Energy(Observing):
    def test_it_is_in_joules_for_each_launch_and_in_total(self):
        stats = self.simulate("--gpu", "gtx480", program("bfs"), "0.02")
        total = stats["total"]
        parts = [total[name] for name in total if re.match(r"energy\.(?!total)", name)]
        self.assertTrue(all(isinstance(part, float) for part in parts))
        self.assertAlmostEqual(sum(parts) / total["energy.total"], 1)
        launches = [kernel["counters"]["energy.total"] for kernel in stats["kernels"]]
        self.assertGreater(len(launches), 2)
        self.assertAlmostEqual(sum(launches) / total["energy.total"], 1)
        board = 11 * total["cycles"] / 1400e6
        self.assertAlmostEqual(total["energy.static_board"] / board, 1, places=6)
        self.assertIn("energy.total", self.simtlab("counters"))

    def test_area_is_the_same_for_each_launch_and_in_total(self):
        stats = self.simulate("--set", "regfile.model=cache", program("bfs"), "0.02")
        areas = {each["name"]: each["area"] for each in stats["structures"]}
        self.assertGreater(len(stats["kernels"]), 1)
        self.assertGreater(areas["register cache"], 0)
        for counters in [stats["total"], *(kernel["counters"] for kernel in stats["kernels"])]:
            self.assertEqual(counters["area.regfile"], areas["main file"])
            self.assertEqual(counters["area.registers"], sum(areas.values()))

    def test_the_summary_has_real_time_and_mean_power(self):
        total = self.simulate(*SMALL, "--set", "clock.schedule=0:core=50", *saxpy(1024))["total"]
        micro = total["time_ns"] / 1000
        self.assertAlmostEqual(micro, total["cycles"] / 700, places=2)
        self.assertIn(f"cycles, {micro:.2f} us", self.err)
        joules = total["energy.total"]
        self.assertIn(f"energy     {joules * 1e6:.2f} uJ, {joules / micro * 1e6:.0f} W", self.err)

    def test_a_busy_gpu_is_within_its_rated_power(self):
        for gpu in "gtx480", "v100":
            total = self.simulate("--gpu", gpu, program("sgemm"))["total"]
            self.assertTrue(250 / 3 < total["energy.total"] / total["time_ns"] * 1e9 < 250)

    def test_a_functional_run_has_none(self):
        total = self.simulate("--functional", *saxpy(64))["total"]
        self.assertEqual([name for name in total if "energy" in name], [])


class Samples(Observing):
    def test_they_add_up_and_change_nothing_whatever_the_window(self):
        run = [*SMALL, "--set", "clock.schedule=1000:core=85 9000:memory=115"]
        plain = self.simulate(*run, program("bfs"), "0.02")
        files = set()
        for window in WINDOWS:
            options = ["--set", window, "--sample-file", "s.csv", "--sample-every", 333]
            stats = self.simulate(*run, *options, program("bfs"), "0.02")
            self.assertEqual((stats["total"], stats["kernels"]), (plain["total"], plain["kernels"]))
            files.add((self.folder / "s.csv").read_text())
        self.assertEqual(len(files), 1)
        for row in self.adds_up(stats):
            self.assertEqual(int(row["start"]) % 333, 0)
            self.assertLessEqual(int(row["cycles"]), 333)
            spent = sum(int(row[name]) for name in row if re.match(r"stall\.|issue\.used", name))
            self.assertEqual(spent, int(row["issue.slots"]))
            self.assertEqual(row["warp_instructions"], row["issue.used"])

    def test_columns_are_chosen_by_patterns(self):
        options = ["--sample-counters", "stall.launch,dram.*ites", "--sample-counters", "cycles"]
        options += ["--sample-file", "s.csv", "--sample-every", 40]
        rows = self.adds_up(self.simulate(*SMALL, *options, *saxpy(64)))
        self.assertEqual(",".join(rows[0]), "start,cycles,time_ns,stall.launch,dram.writes")
        # Six schedulers, each with a slot in every other of the launch's 100 cycles.
        self.assertEqual([int(row["stall.launch"]) for row in rows[:4]], [120, 120, 60, 0])

    def test_an_idle_gpu_adds_no_rows(self):
        (self.folder / "gap.cu").write_text(GAP)
        options = ["--sample-file", "s.csv", "--sample-every", 10, "--sample-counters", "energy.*"]
        stats = self.simulate(*options, "gap.cu")
        rows = self.adds_up(stats)
        self.assertGreater(int(rows[-1]["start"]), 100 * stats["total"]["cycles"])
        self.assertLessEqual(len(rows), stats["total"]["cycles"] / 10 + 4)

    def test_a_run_that_is_stopped_keeps_them(self):
        options = ["--sample-file", "s.csv", "--max-cycles", 3456]
        self.assertEqual(len(self.adds_up(self.simulate(*options, *self.kernel(SPIN)))), 4)
        self.adds_up(self.simulate(*options, program("saxpy")))

        options = ["--sample-file", "s.csv", "--stats", self.stats_path]
        run = self.start(SIMTLAB, "run", *options, *self.kernel(SPIN))
        self.addCleanup(run.kill)
        growing = self.folder / "s.csv.partial"
        wait_until(lambda: growing.exists() and self.rows(growing.name))
        run.send_signal(signal.SIGINT)
        run.communicate()
        self.adds_up(self.stats())


class Traces(Observing):
    def test_a_warp_s_instructions_and_transactions(self):
        self.simulate(*TRACES, *saxpy(40, threads=64))
        text = (self.folder / "issues.csv").read_text()
        self.assertTrue(text.startswith("# simtlab instruction trace, format 1\ncycle,launch,"))
        second = [row for row in self.rows("issues.csv") if row["warp"] == "1"]
        self.assertEqual([int(row["pc"]) for row in second], list(range(len(second))))
        self.assertEqual(second[0]["mask"], "0xffffffff")
        (product,) = [row for row in second if row["opcode"].startswith("fma")]
        self.assertEqual((product["source"], product["mask"]), (f"{SAXPY_PTX}:29", "0x000000ff"))

        seen = [(row["warp"], row["kind"], row["sectors"]) for row in self.rows("memory.csv")]
        kinds = "load", "load", "store"
        wanted = [
            (warp, kind, mask) for warp, mask in [("0", "0xf"), ("1", "0x1")] for kind in kinds
        ]
        self.assertEqual(sorted(seen), wanted)

    def test_what_the_l1_did(self):
        name = 'a, "b".ptx'
        self.simulate(*TRACES, *self.kernel(REUSE, name))
        rows = self.rows("memory.csv")
        start = int(rows[0]["address"], 16)
        seen = [
            (row["source"], int(row["address"], 16) - start, row["sectors"], row["kind"], row["l1"])
            for row in rows
        ]
        wanted = [
            (f"{name}:6", 0, "0x2", "load", "miss"),
            (f"{name}:7", 0, "0x2", "load", "hit"),
            (f"{name}:8", 128, "0x1", "atomic", "bypass"),
        ]
        self.assertEqual(seen, wanted)

    def test_they_are_whole_and_in_order_whatever_the_window(self):
        plain = self.simulate(*SMALL, program("bfs"), "0.02")
        files = set()
        for window in WINDOWS:
            stats = self.simulate(*SMALL, *TRACES, "--set", window, program("bfs"), "0.02")
            self.assertEqual(stats["total"], plain["total"])
            files.add(tuple((self.folder / name).read_text() for name in TRACES[1::2]))
        self.assertEqual(len(files), 1)
        issues, transactions = self.rows("issues.csv"), self.rows("memory.csv")
        for rows in issues, transactions:
            order = [(int(row["cycle"]), int(row["core"])) for row in rows]
            self.assertEqual(order, sorted(order))
        for kernel in stats["kernels"]:
            own = [row for row in issues if int(row["launch"]) == kernel["launch"]]
            lanes = sum(int(row["mask"], 16).bit_count() for row in own)
            self.assertEqual(lanes, kernel["counters"]["thread_instructions"])
            self.assertEqual({int(row["block"]) for row in own}, set(range(kernel["grid"][0])))
        loads = [row for row in transactions if row["kind"] == "load"]
        self.assertEqual(len(loads), stats["total"]["global.load_transactions"])

    def test_a_pipe_and_a_program_that_changes_folder(self):
        os.mkfifo(self.folder / "pipe")
        reader = self.start("wc", "-l", "pipe")
        script = f"cd /; exec '{program('saxpy')}' 0.05"
        stats = self.simulate("--trace-instructions", "pipe", "sh", "-c", script)
        lines = int(reader.communicate()[0].split()[0])
        self.assertEqual(lines, 2 + stats["total"]["warp_instructions"])


class Refusals(Observing):
    def test_mistakes_leave_the_files_as_they_were(self):
        (self.folder / "old.csv").write_text("precious")
        keep = ["run", "--trace-memory", "old.csv"]
        sample = ["--sample-file", "s.csv"]
        for message, options in [
            ("cannot write absent/t.csv", ["--trace-instructions", "absent/t.csv"]),
            ("Is a directory", ["--sample-file", "."]),
            ("another use for that file", ["--trace-instructions", "./old.csv"]),
            ("another use for that file", ["--stats", "s.csv", *sample]),
            ("need a file or a pipe", ["--sample-file", "-"]),
            ("need a --sample-file", ["--sample-every", 5]),
            ("from 1 to", [*sample, "--sample-every", 0]),
            ("did you mean 'l1.misses'", [*sample, "--sample-counters", "l1.mises"]),
            ("no cycles to sample or trace", ["--functional"]),
            ("takes 4 arguments", ["--arg", 1]),
        ]:
            with self.subTest(message):
                self.refuses(message, *keep, *options, *saxpy(8))
        self.refuses("cannot run", *keep, "./absent")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["old.csv"])
        self.assertEqual((self.folder / "old.csv").read_text(), "precious")

    def test_a_full_disk_is_an_error(self):
        self.refuses("No space left", "run", "--trace-memory", "/dev/full", program("saxpy"))
        limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 200; exec "$@"', "-", SIMTLAB, "run"]
        for run in (
            ["--trace-instructions", "t.csv", program("saxpy")],
            ["--sample-file", "t.csv", "--sample-every", 1, *self.kernel(SPIN)],
        ):
            self.execute(*limited, *run, status=125)
            self.assertEqual(self.err.count("t.csv.partial: File too large"), 1)
