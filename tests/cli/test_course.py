"""Each lesson's verdict names the cause that was planted, and its fixed version is free of that."""

import re

from harness import ROOT, Case, program

COURSE = ROOT / "examples/course"


def marked_lines(lesson):
    lines = (COURSE / f"{lesson}.cu").read_text().splitlines()
    return {f"{lesson}.cu:{n}" for n, line in enumerate(lines, 1) if line.endswith("// <- here")}


def place(location):
    return location.rpartition("/")[2]


def causes(stats):
    verdicts = [profile["verdict"] for profile in stats["profiles"]] + [stats["verdict"]]
    return [advice["cause"] for verdict in verdicts for advice in verdict["advice"]]


class Course(Case):
    def take(self, lesson, version, *options, status=0):
        stats = self.simulate(*options, program("course"), lesson, version, status=status)
        if status == 0:
            self.assertEqual(self.out.splitlines()[-1], "ok")
        # The page must show the verdict that its command prints; the figures vary with nvcc.
        page = (COURSE / f"{lesson}.md").read_text()
        command = " ".join(["simtlab run", *options, f"--report {version}.html"])
        shown = re.search(rf"\$ {command} \S*{lesson}.cu {version}\n(.*?)\n(\$|```)", page, re.S)
        for line in shown[1].splitlines():
            if line.startswith(("  bound by", "  advice", "For the whole run")):
                self.assertIn(re.sub(r"[\d.]+[%x]", "", line), re.sub(r"[\d.]+[%x]", "", self.err))
        return stats

    def planted(self, lesson, cause, *options, status=0):
        stats = self.take(lesson, "before", *options, status=status)
        (profile,) = stats["profiles"]
        advice = profile["verdict"]["advice"][0]
        self.assertEqual(advice["cause"], cause)
        self.assertIn(place(advice["location"]), marked_lines(lesson))
        self.assertTrue(advice["location"].endswith(f":{profile['code'][advice['pc']]['line']}"))
        self.assertIn(f"{place(advice['location'])}: {advice['title']}", self.err)
        return profile

    def cures(self, lesson, cause, bound, *options):
        """The fixed version must bear out the estimate, and have little more to gain."""
        before = self.planted(lesson, cause, *options)
        self.assertEqual(before["verdict"]["bound"], bound)
        (after,) = self.take(lesson, "after", *options)["profiles"]
        for further in after["verdict"]["advice"]:
            self.assertNotEqual(further["cause"], cause)
            self.assertLess(further["speedup"], 1.3)
        advice = before["verdict"]["advice"][0]
        gain = before["counters"]["cycles"] / after["counters"]["cycles"]
        self.assertGreater(gain, 1.1)
        self.assertTrue(gain / 2 < advice["speedup"] < 2 * gain, (gain, advice["speedup"]))
        return advice

    def test_saxpy(self):
        advice = self.cures("01_saxpy", "small-grid", "too-few-blocks")
        self.assertIn("1 block, and the GPU has room for 640", advice["evidence"])

    def test_barrier(self):
        lesson = "02_barrier"
        before = self.planted(lesson, "race", "--check", status=1)
        advice = before["verdict"]["advice"][0]
        named = {place(location) for location in [advice["location"], *advice["also"]]}
        self.assertEqual(named, marked_lines(lesson))
        after = self.take(lesson, "after", "--check")
        self.assertEqual(after["findings"], [])
        self.assertNotIn("race", causes(after))

    def test_coalescing(self):
        advice = self.cures("03_coalescing", "uncoalesced", "load-store-unit")
        self.assertIn("32.0 sectors, where its bytes would fill 4.0", advice["evidence"])

    def test_bank_conflicts(self):
        advice = self.cures("04_bank_conflicts", "bank-conflicts", "shared-memory")
        self.assertIn("32.0 passes", advice["evidence"])

    def test_tiling(self):
        options = "--gpu", "gtx480", "--set", "compile.optimise=false"
        self.cures("05_tiling", "reread", "outstanding-misses", *options)

    def test_divergence(self):
        advice = self.cures("06_divergence", "divergence", "integer-units")
        self.assertIn("16.0 of 32 lanes", advice["evidence"])

    def test_latency_hiding(self):
        advice = self.cures(
            "07_latency_hiding", "low-occupancy", "too-few-warps", "--gpu", "gtx480"
        )
        self.assertIn("limited by shared memory", advice["text"])

    def test_partition_camping(self):
        options = "--set", "memory.mapping=modulo"
        self.cures("08_partition_camping", "partition-camping", "one-partition", *options)

    def test_simt_deadlock(self):
        lesson, options = "09_simt_deadlock", ["--gpu", "gtx480"]
        before = self.planted(lesson, "simt-deadlock", *options, status=1)
        self.assertEqual(before["verdict"]["bound"], "deadlock")
        self.assertNotIn("deadlock", " ".join(causes(self.take(lesson, "after", *options))))

    def test_overlap(self):
        self.assertEqual(causes(self.take("10_overlap", "before")), ["exposed-copies"])
        self.assertIn("overlap copies with kernels", self.err)
        before = float(self.out.split()[0])
        self.assertEqual(causes(self.take("10_overlap", "after")), [])
        self.assertLess(float(self.out.split()[0]), 0.7 * before)
