"""--sample: some launches and blocks are timed, and the time of the rest is estimated."""

import csv
import json
import re

from browser import Browser
from harness import BARE, Case, program

SMALL = "--set=core.count=2", "--set=memory.partitions=2", "--set=l2.size=512KiB"
SAMPLED = "--sample", "--set=sample.exact=5000", "--set=sample.length=2000", "--set=sample.ratio=10"
EAGERLY = "--sample", "--set=sample.exact=0", "--set=sample.length=100", "--set=sample.ratio=4"
REPEATS = *SMALL, program("repeats")


class Sample(Case):
    def test_many_launches_are_estimated_within_the_bound(self):
        full = self.passes(*REPEATS)["total"]
        stats = self.passes(*SAMPLED, *REPEATS)
        total, launches = stats["total"], stats["kernels"]
        error = abs(total["cycles"] - full["cycles"])
        self.assertLess(error, min(total["estimate.margin"], 0.03 * full["cycles"]))
        self.assertLess(total["estimate.margin"], 0.2 * full["cycles"])
        self.assertGreater(total["estimate.warp_instructions"], 0.7 * total["warp_instructions"])
        for exact in "warp_instructions", "thread_instructions", "blocks", "copy.bytes":
            self.assertEqual(total[exact], full[exact], exact)
        for estimated in "energy.total", "global.load_sectors", "stall.launch":
            self.assertAlmostEqual(total[estimated] / full[estimated], 1, delta=0.1, msg=estimated)

        self.assertEqual(total["cycles"], sum(each["counters"]["cycles"] for each in launches))
        stalls = sum(count for name, count in total.items() if name.startswith("stall."))
        self.assertEqual(total["issue.used"] + stalls, total["cycles"] * 2 * 4)
        took = int(re.search(r"took (\d+) ns", self.err)[1])
        self.assertAlmostEqual(took / total["time_ns"], 1, delta=0.01)

        self.assertNotIn("estimate", launches[0])
        self.assertGreater(sum(each.get("estimate") == "whole" for each in launches), 200)
        self.assertEqual(launches[-1]["estimate"], "part", "it outgrew its examples")
        self.assertEqual(self.passes(*SAMPLED, "--threads=2", *REPEATS)["kernels"], launches)

    def test_an_estimate_is_marked_wherever_it_appears(self):
        self.simtlab("run", "--stats=full.json", *REPEATS)
        self.assertNotIn("~", self.err)
        stats = self.passes(*SAMPLED, "--timeline=line.json", "--report=page.html", *REPEATS)
        self.assertIs(stats["estimate"], True)
        bound = f"{stats['total']['estimate.margin'] / stats['total']['cycles']:.1%}"
        self.assertRegex(self.err, rf"~[\d,]+ cycles \+/-{bound}, ~[\d.]+ [um]s, ~[\d.]+ [um]J")
        self.assertIn("An estimate, from timing", self.err)

        events = json.loads((self.folder / "line.json").read_text())
        marked = [e["name"].startswith("(estimate) ") for e in events if e.get("cat") == "kernel"]
        self.assertEqual(marked, ["estimate" in launch for launch in stats["kernels"]])

        self.simtlab("compare", "--svg=chart.svg", "full.json", self.stats_path)
        self.assertRegex(self.out, rf"(?s) 1\.000\s.*~\d\.\d+ \+/-{bound}\n")
        self.assertIn("(estimated)", (self.folder / "chart.svg").read_text())
        series = json.loads(self.simtlab("compare", "--json", "full.json", self.stats_path))
        self.assertEqual(["estimated_within" in each for each in series["series"]], [False, True])

        page = Browser()
        self.addCleanup(page.driver.quit)
        page.open(self.folder / "page.html")
        self.assertIn("An estimate from --sample", page.text("#runs"))
        self.assertIn("estimate", page.texts("#verdict .badge"))
        self.assertIn("Run without --sample", page.text("#time"))
        self.assertEqual(page.messages(), [])

    def test_a_sweep_marks_its_estimates(self):
        sweep = "sweep", "--set=sim.sample=false,true", "--set=sample.exact=0", *REPEATS
        self.simtlab(*sweep)
        with open(self.folder / "sweep/sweep.csv") as table:
            full, sampled = csv.DictReader(table)
        self.assertEqual((full["message"], full["estimate.margin"]), ("", "0"))
        bound = int(sampled["estimate.margin"]) / int(sampled["cycles"])
        self.assertEqual(sampled["message"], f"an estimate: cycles are within {bound:.1%}")
        self.assertIn(f"+/-{bound:.1%}", self.simtlab("compare", "sweep"))

    def test_a_short_program_is_exact(self):
        stats = self.simulate("--sample", *BARE)
        self.assertIn("left nothing out", self.err)
        self.assertNotIn("estimate", stats)
        self.assertEqual(stats["total"], self.simulate(*BARE)["total"])

    def test_results_stay_right(self):
        for name in "nested", "graphs", "tensor_gemm", "histogram":
            with self.subTest(name):
                stats = self.passes(*EAGERLY, *SMALL, program(name))
                self.assertTrue(stats["estimate"])
                for counters in [stats["total"], *(each["counters"] for each in stats["kernels"])]:
                    self.assertEqual({key for key, count in counters.items() if count < 0}, set())
        clusters = "--gpu=h100", "--set=core.count=2", program("async_copies")
        self.assertTrue(self.passes(*EAGERLY, *clusters)["estimate"])
        self.passes(*EAGERLY, "--check", *SMALL, program("reduce"), 0.25)

    def test_what_cannot_be_sampled_is_timed_and_named(self):
        for name, reason in ("grid_sync", "it is cooperative"), ("managed", "managed memory"):
            stats = self.passes(*EAGERLY, program(name))
            self.assertRegex(self.err, f"could not be sampled, such as .*{reason}")
            self.assertEqual(stats["total"], self.passes(program(name))["total"])

    def test_refusals(self):
        for message, option in [
            ("nothing to estimate from", "--functional"),
            ("chooses what to time", "--time-kernels=1"),
            ("sim.max_cycles cannot stop it", "--max-cycles=100"),
            ("leaves most cycles out", "--sample-file=rates.csv"),
        ]:
            self.refuses(message, "run", "--sample", option, *BARE)
        self.refuses("with --sample", "debug", "--sample", *BARE)
