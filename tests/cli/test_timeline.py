"""--timeline and --pipeline. Both are held to the statistics and the instruction trace."""

import csv
import json
import signal
import time
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from harness import SAXPY_PTX, SIMTLAB, Case, program

TROUBLE = program("trouble")
SMALL = ["--set", "core.count=3", "--set", "launch.latency=100"]
BUFFER = ["--arg", "f32[8192]"]
SAXPY = [SAXPY_PTX, "--grid", 64, "--block", 128, "--arg", 8190, "--arg", 2, *BUFFER, *BUFFER]
STAGES = ["wait", "collect", "queue", "execute", "write-back"]
MARKUP = '<b>"x"\\ & {y}],\t\'é'


class Timeline(Case):
    def record(self, *arguments, status=0):
        stats = self.simulate("--timeline", "t.json", *arguments, status=status)
        self.read()
        return stats

    def read(self):
        """Reads the slices, each with its process, its track, and its ends in nanoseconds."""
        events = json.loads((self.folder / "t.json").read_text(), parse_float=Decimal)
        names = {(e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["ph"] == "M"}
        self.slices = [e for e in events if e["ph"] != "M"]
        tracks = defaultdict(list)
        for each in self.slices:
            key = each["pid"], each["tid"]
            each.update(each["args"], process=names[key[0], None], track=names[key])
            each.update(begin=1000 * each["ts"], end=1000 * (each["ts"] + each["dur"]))
            tracks[key].append(each)
        for track in tracks.values():
            self.nests(track)

    def nests(self, track):
        """Waits and stages fill their instruction. Nothing else overlaps on a track."""
        free = filled = 0
        for each in track:
            if each["cat"] in ("wait", "stage"):
                self.assertEqual(each["begin"], filled, each)
                filled = each["end"]
                continue
            self.assertEqual(filled, free, each)
            self.assertGreaterEqual(each["begin"], free, each)
            free = each["end"]
            filled = each["begin"] if each["cat"] == "instruction" else free
        self.assertEqual(filled, free)

    def of(self, category):
        return [each for each in self.slices if each["cat"] == category]

    def agrees_with(self, stats):
        total = stats["total"]
        self.assertEqual(len(self.of("kernel")), len(stats["kernels"]))
        blocks = defaultdict(list)
        for block in self.of("block"):
            blocks[block["launch"]].append(block)
        warp_cycles = 0
        for kernel, launch in zip(self.of("kernel"), stats["kernels"]):
            counters = launch["counters"]
            self.assertEqual(kernel["name"], launch["name"])
            self.assertEqual(kernel["process"], f"GPU {launch['gpu']} streams")
            self.assertEqual(kernel["start"], launch["start"])
            self.assertEqual(kernel["cycles"], counters["cycles"])
            self.assertEqual(kernel.get("error"), launch.get("error"))
            self.assertAlmostEqual(1000 * kernel["dur"], counters["time_ns"], delta=1)
            own = blocks[launch["launch"]]
            finished = {block["block"] for block in own if "unfinished" not in block}
            self.assertEqual(len(finished), counters["blocks"])
            x, y, z = launch["block"]
            for block in own:
                self.assertEqual(block["process"], f"GPU {launch['gpu']} cores")
                self.assertTrue(kernel["begin"] <= block["begin"] <= block["end"] <= kernel["end"])
                warp_cycles += block["cycles"] * -(-x * y * z // 32)
        self.assertEqual(warp_cycles, total["core.warp_cycles"])
        for category in "copy", "engine":
            self.assertEqual(len(self.of(category)), total["copy.count"])
            self.assertEqual(sum(c["bytes"] for c in self.of(category)), total["copy.bytes"])


class Work(Timeline):
    def test_streams_overlap_and_each_keeps_its_order(self):
        self.agrees_with(self.record(program("stream_timing")))
        kinds = {(each["name"], each["track"]) for each in self.of("engine")}
        engines = ["Copy to device", "Copy to host", "Memset"]
        self.assertEqual(kinds, {(name, f"Copy engine {i}") for i, name in enumerate(engines)})
        # The program's first two kernels share a stream, and its next two do not.
        a, b, c, d = self.of("kernel")[:4]
        self.assertEqual([k["track"][-1] for k in (a, b, c, d)], list("1112"))
        self.assertLessEqual(a["end"], b["begin"])
        self.assertLess(d["begin"], c["end"])
        # 1.2 MB at 12 GB/s, and the latencies of the engine and the link.
        copy = next(each for each in self.of("copy") if each["bytes"] == 1200000)
        self.assertTrue(100 < copy["dur"] < 104, copy)

    def test_graphs_nested_launches_and_two_gpus(self):
        for name in "graphs", "nested":
            self.agrees_with(self.record("--set", "core.count=8", program(name)))
            self.assertIn("Graphs and nested launches", {k["track"] for k in self.of("kernel")})
        self.agrees_with(self.record("--set", "gpu.count=2", "--pipeline", "1/0", program("peers")))
        self.assertEqual({i["process"] for i in self.of("instruction")}, {"GPU 1 pipeline"})
        self.assertIn("Copy to GPU 1", {copy["name"] for copy in self.of("copy")})

    def test_recording_changes_no_counter(self):
        plain = self.simulate(*SMALL, *SAXPY)
        for options in [], ["--pipeline", "2:0-99999"]:
            observed = self.record(*SMALL, *options, *SAXPY)
            self.assertEqual(observed["kernels"], plain["kernels"])
            self.assertEqual(observed["total"], plain["total"])
            self.assertEqual("pipeline" in observed, bool(options))
            self.assertTrue(self.of("instruction"))
        cores = Counter(block["track"].split(",")[0] for block in self.of("block"))
        loads = [core["blocks"] for core in observed["profiles"][0]["cores"]]
        self.assertEqual([cores[f"Core {i}"] for i in range(3)], loads)

    def test_times_follow_a_change_of_clock(self):
        halved = ["--set", "clock.core=1000", "--set", "clock.schedule=900:core=50"]
        self.agrees_with(self.record(*SMALL, *halved, *SAXPY))
        for each in self.slices:
            ends = each["start"], each["start"] + each["cycles"]
            self.assertEqual([each["begin"], each["end"]], [c + max(c - 900, 0) for c in ends])
        self.assertTrue(any(e["start"] < 900 < e["end"] for e in self.of("instruction")))

    def test_markup_stays_text(self):
        path = self.folder / f"{MARKUP}.ptx"
        path.write_text(SAXPY_PTX.read_text().replace("saxpy", "_Zli2_xIiEvv"))
        self.record(path.name, *SAXPY[1:])
        names = {each["name"] for each in self.of("kernel") + self.of("block")}
        self.assertEqual(names, {'void operator"" _x<int>()'})
        self.assertEqual({i["source"].split(":")[0] for i in self.of("instruction")}, {path.name})


class Pipeline(Timeline):
    def test_a_range_has_every_issue_of_its_core_and_no_other(self):
        options = ["--timeline-cycles", "--pipeline", "1:600-1400", "--trace-instructions", "i.csv"]
        stats = self.record(*SMALL, *options, *SAXPY)
        with (self.folder / "i.csv").open() as file:
            issues = list(csv.DictReader(line for line in file if not line.startswith("#")))
        issues = [i for i in issues if i["core"] == "1" and 600 <= int(i["cycle"]) <= 1400]
        pipeline = stats["pipeline"]
        self.assertEqual([pipeline[key] for key in ("core", "first", "last")], [1, 600, 1400])
        self.assertEqual(pipeline["stages"], STAGES)
        self.assertGreater(len(issues), 100)
        drawn = self.of("instruction")
        for issue, row, each in zip(issues, pipeline["rows"], drawn, strict=True):
            want = [int(issue[key], 0) for key in ("cycle", "block", "pc", "mask")]
            self.assertEqual(
                [row["cycles"][1], row["block"], row["pc"], int(row["lanes"], 16)], want
            )
            self.assertEqual(
                [each["issue"], each["block"], each["pc"], int(each["lanes"], 16)], want
            )
            self.assertEqual(each["track"], f"Core 1, warp {issue['warp']}")
            self.assertEqual(row["warp"], int(issue["warp"]))
            self.assertEqual(each["source"], issue["source"])
            self.assertIn(issue["opcode"], each["name"])
            self.assertEqual(
                stats["profiles"][row["profile"]]["code"][row["pc"]]["text"], row["text"]
            )
            self.assertEqual([each["begin"], each["end"]], row["cycles"][::5])
            if issue["opcode"].startswith("fma"):
                self.assertEqual(row["reason"], "memory")
                self.assertEqual(each["execute"], stats["config"]["float.latency"] - 1)
        lengths = Counter()
        for part in self.of("wait") + self.of("stage"):
            lengths[part["name"].split(":")[0]] += 1000 * part["dur"]
        self.assertEqual(lengths, Counter({s: sum(i[s] for i in drawn) for s in STAGES}))

    def test_a_first_cycle_alone_takes_a_thousand_from_the_next_issue(self):
        pipeline = self.simulate(*SMALL, "--pipeline", "0:5", *SAXPY)["pipeline"]
        self.assertEqual(pipeline["rows"][0]["cycles"][1], pipeline["first"])
        self.assertEqual(pipeline["last"], pipeline["first"] + 999)

    def test_a_report_records_one_unless_the_run_is_functional(self):
        self.assertTrue(self.simulate("--report", "r.html", *SAXPY)["pipeline"]["rows"])
        self.assertNotIn("pipeline", self.simulate("--report", "r.html", "--functional", *SAXPY))

    def test_a_range_with_nothing_in_it_says_so(self):
        stats = self.record("--pipeline", "0:0-50", *SAXPY)
        self.assertIn("core 0 issued nothing in those cycles", self.err)
        self.assertEqual(stats["pipeline"]["rows"], [])


class Endings(Timeline):
    def test_a_kernel_that_is_cut_short_is_shown_as_far_as_it_got(self):
        for status, *arguments in [
            (1, TROUBLE, "overrun"),
            (1, TROUBLE, "poll"),
            (0, "--max-cycles", 20000, TROUBLE, "forever"),
        ]:
            self.agrees_with(self.record("--pipeline", "1:0-99999", *arguments, status=status))
            self.assertIn("error", self.of("kernel")[1])
            self.assertTrue(self.of("block")[-1]["unfinished"])
        self.assertTrue(any("unfinished" in each for each in self.of("instruction")))

    def test_a_copy_that_is_cut_short_is_shown_too(self):
        # It stops once the first copy that runs beside a kernel is under way.
        command = program("stream_timing"), "no-priorities"
        self.record(*command)
        spells = [(k["start"], k["start"] + k["cycles"]) for k in self.of("kernel")]
        copy = self.of("copy")[-1]
        busy = end = 0
        for first, last in sorted(spells):
            busy += max(min(last, copy["start"] + 1000) - max(first, end), 0)
            end = max(end, last)
        self.agrees_with(self.record("--max-cycles", busy, *command))
        self.assertEqual(self.of("copy")[-1]["cycles"], 1000)
        self.assertTrue(self.of("copy")[-1]["unfinished"])

    def test_the_file_survives_a_crash_and_ctrl_c(self):
        self.agrees_with(self.record(TROUBLE, "abort", status=134))
        signal.signal(signal.SIGINT, signal.default_int_handler)  # in case it was ignored
        path = self.folder / "t.json"
        command = ["--timeline", path, "--pipeline", "1:0-999999999", "--stats", self.stats_path]
        with self.start(SIMTLAB, "run", *command, TROUBLE, "forever") as run:
            run.stdout.readline()
            while (
                run.poll() is None and b'instruction",' not in Path(f"{path}.partial").read_bytes()
            ):
                time.sleep(0.001)  # the file grows while the kernel runs
            run.send_signal(signal.SIGINT)
            self.assertEqual(run.wait(), -signal.SIGINT)
        self.read()
        self.agrees_with(self.stats())
        self.assertIn("interrupted", self.of("kernel")[1]["error"])

    def test_each_process_has_its_own_tracks(self):
        self.record("sh", "-c", '"$0" & "$0" & wait; "$0"', TROUBLE)
        self.assertEqual(len({kernel["process"] for kernel in self.of("kernel")}), 3)
        self.assertEqual(len({each["process"] for each in self.of("instruction")}), 3)


class Refusals(Case):
    def test_mistakes_are_found_before_anything_runs_or_is_overwritten(self):
        old = self.folder / "t.json"
        old.write_text("old")
        timeline = ["--timeline", old]
        for message, *options in [
            ("cannot write no/t.json", "--timeline", "no/t.json"),
            ("Is a directory", "--timeline", "."),
            ("No space left", "--timeline", "/dev/full"),
            ("another use", *timeline, "--stats", old),
            ("--timeline shows times", *timeline, "--functional"),
            ("--pipeline shows times", "--stats", old, "--pipeline", 0, "--functional"),
            ("--pipeline needs", "--pipeline", 0),
            ("--timeline-cycles needs", "--timeline-cycles"),
            ("core.count is 80", *timeline, "--pipeline", "80"),
            ("gpu.count is 1", *timeline, "--pipeline", "1/0"),
            *[
                ("--pipeline takes", *timeline, "--pipeline", text)
                for text in ["", "x", "-1", "0:", "0:9-", "0:9-8", "0:1-2-3", "0/", "0:" + 30 * "9"]
            ],
        ]:
            self.refuses(message, "run", *options, TROUBLE)
            self.assertEqual((self.out, old.read_text()), ("", "old"))
