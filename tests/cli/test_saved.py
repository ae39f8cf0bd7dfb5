"""Checkpoints and captures. saved.cu checks its own results, against arithmetic on the host."""

import csv
import random
import shutil
import signal

from harness import BARE, ROOT, Case, program

SAVED = program("saved")
LAUNCHES = ["fill", "scale", "add", "add", "keep", "paint", "add", "add", "gather"]
# (26 * 256) + (7 * 255) + 3 + 256
PRINTED = "launched\nfilled from 1\ncalled back\ngathered 8700, apart\nok\n"
STORED = ROOT / "tests/saved"
SMALL = "--set", "core.count=2", "--set", "memory.partitions=2"
LARGE = "--set", "memory.size=96GiB"
TWO_GPUS = "--set", "gpu.count=2"
WAYS_TO_SAVE = ("--checkpoint", "--checkpoint-at"), ("--capture", "--capture-launch")


def names(stats):
    return [kernel["name"].split("(")[0] for kernel in stats["kernels"]]


class Saving(Case):
    def checkpoint(self, at, *arguments, status=0):
        options = "--checkpoint", "state", "--checkpoint-at", at
        return self.simulate(*options, *arguments, status=status)

    def capture(self, at, *arguments, status=0):
        options = "--capture", "launch", "--capture-launch", at
        return self.simulate(*options, *arguments, status=status)

    def resume(self, *arguments, status=0):
        return self.simulate("--resume", "state", *arguments, status=status)

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


class Checkpoints(Saving):
    def test_resuming_at_each_launch_under_another_configuration(self):
        self.simulate(*SMALL, SAVED)
        self.assertEqual(self.out, PRINTED)
        ways = [
            ["--functional"],
            [*SMALL, "--gpu", "gtx480", "--set", "warp.scheduler=lrr"],
            [*SMALL, "--gpu", "a100", "--set", "sim.check=true"],
        ]
        for at in range(1, len(LAUNCHES) + 1):
            with self.subTest(at):
                first = self.checkpoint(at, *ways[at % 3], SAVED)
                self.assertEqual(names(first), LAUNCHES[: at - 1])
                self.assertEqual(first["checkpoint"]["launch"], at)
                rest = self.resume(*ways[(at + 1) % 3], SAVED)
                self.assertEqual(self.out, PRINTED)
                self.assertIn(f"Resumed at launch {at},", self.err)
                self.assertEqual(rest["resumed"], first["checkpoint"])
                self.assertEqual(names(rest), LAUNCHES[at - 1 :])
                self.assertEqual([k["launch"] for k in rest["kernels"]], list(range(at, 10)))

    def test_the_run_can_go_on_and_launches_have_names(self):
        for choice, at in ("keep", 5), ("add:3", 7), ("ga*", 9):
            stats = self.checkpoint(choice, "--keep-running", "--functional", SAVED)
            self.assertEqual((self.out, names(stats)), (PRINTED, LAUNCHES))
            self.assertEqual(stats["checkpoint"]["launch"], at)

    def test_events_keep_their_times(self):
        self.checkpoint(9, "--keep-running", *SMALL, SAVED, "time")
        first, whole = map(int, self.out.split()[-3:-1])
        self.assertGreater(first, 1000)
        # The last launch is all that is timed again, and its fixed cost is now 0.1 ms more.
        slow = "--set", "launch.latency=140600"
        self.resume(*SMALL, *slow, SAVED, "time")
        first_again, whole_again = map(int, self.out.split()[-3:-1])
        self.assertEqual(first_again, first)
        self.assertAlmostEqual(whole_again - whole, 100_000, delta=10_000)

    def test_other_programs(self):
        for name, at, *options in [
            ("bfs", 6),
            ("graphs", 14),
            ("peers", 2, *TWO_GPUS),
            ("textures", 9),
            ("nested", 49),
            ("driver_api", 3),
        ]:
            with self.subTest(name):
                run = "--functional", *options, program(name)
                whole = self.simulate(*run)
                self.checkpoint(at, *run)
                rest = self.resume(*run)
                self.assertEqual(self.out, "ok\n")
                self.assertEqual(sorted(names(rest)), sorted(names(whole)[at - 1 :]))

    def test_a_program_that_strays_is_refused(self):
        self.checkpoint(9, "--functional", SAVED)
        for word, message in [
            (
                "argument",
                "at launch 1, the checkpoint has 0x1 as argument 2, where this run has 0x2",
            ),
            ("grid", "a grid of 2 blocks of 128 threads, where this run has a grid of 4 blocks"),
            (
                "allocation",
                "has 1024 bytes of device memory at 0x200000000000, where this run has 1000",
            ),
            ("copy", "before launch 2, this run has other contents in a copy of 4 bytes"),
            ("kernel", "a launch of scale(int*), where this run has a launch of keep"),
            ("pinned", "at launch 3, this run has other contents in what the host wrote"),
            ("managed", "where this run has what the host wrote in the 1024 bytes of managed"),
            ("texture", "other contents in a texture or surface object"),
            ("end", "where this run has ended"),
            ("stored", "cannot resume from"),
        ]:
            with self.subTest(word):
                stats = self.resume("--functional", SAVED, word, status=125)
                self.assertIn(message, self.err)
                self.assertEqual(stats["kernels"], [])
        self.refuses("ended before it came to the checkpoint", "run", "--resume", "state", "true")

    def test_what_cannot_be_saved(self):
        self.checkpoint(2, "--functional", SAVED, "handshake", status=125)
        self.assertIn("none can wait for the host", self.err)
        self.checkpoint(10, "--functional", SAVED, status=125)
        self.assertIn("before it could save launch '10'. It had 9 launches", self.err)
        self.checkpoint(2, "--functional", program("nested"), status=125)
        self.assertIn("launch 2 was made by a kernel", self.err)
        self.checkpoint(2, "--functional", SAVED, "unmapped", status=125)
        self.assertIn("unmapped and not released, which a checkpoint cannot hold", self.err)
        self.capture(3, "--functional", program("driver_api"), status=125)
        self.assertIn("mapped at two addresses, which a capture cannot hold", self.err)
        self.assertEqual(self.files(), {})

    def test_memory_that_was_mapped_again(self):
        self.checkpoint(3, "--functional", SAVED, "unmapped")
        self.assertEqual(names(self.resume("--functional", SAVED, "unmapped")), ["add"])
        self.capture(3, "--functional", SAVED, "unmapped")
        self.assertTrue(self.simulate("--functional", "launch")["replayed"]["same_result"])

    def test_only_the_first_program_of_a_script_to_get_there(self):
        script = "--functional", "sh", "-c", f"'{SAVED}' stored && '{SAVED}'"
        self.checkpoint(3, "--keep-running", *script)
        self.assertEqual(names(self.resume(*script)), ["advance", *LAUNCHES])

    def test_resuming_with_the_other_tools(self):
        self.checkpoint(8, "--functional", SAVED)
        self.assertEqual(self.resume("--check", "--functional", SAVED)["findings"], [])
        self.assertEqual(len(self.resume("--what-if=uncoalesced", *SMALL, SAVED)["what_if"]), 1)
        timed = self.resume("--time-kernels", 9, *SMALL, SAVED)["kernels"]
        self.assertEqual(["cycles" in kernel["counters"] for kernel in timed], [False, True])
        self.capture("gather", "--resume", "state", "--functional", SAVED)
        self.assertTrue(self.simulate("--functional", "launch")["replayed"]["same_result"])


class Captures(Saving):
    def test_each_launch_replays_without_its_program(self):
        for at, name in enumerate(LAUNCHES, 1):
            with self.subTest(at):
                self.capture(at, "--functional", SAVED)
                stats = self.simulate(*SMALL, "--gpu", ["gtx480", "a100"][at % 2], "launch")
                self.assertEqual(names(stats), [name])
                self.assertEqual(stats["replayed"]["launch"], at)
                self.assertTrue(stats["replayed"]["same_result"])
        self.assertEqual(self.out, "gathered 8700, apart\n")

    def test_counters_are_those_of_the_launch_on_a_cold_gpu(self):
        self.capture("fill", "--functional", SAVED)
        for gpu in "v100", "gtx480":
            first = self.simulate("--gpu", gpu, SAVED, "end")["kernels"][0]
            self.simtlab("replay", "--gpu", gpu, "--stats", self.stats_path, "launch")
            again = self.stats()["kernels"][0]
            self.assertGreater(first["counters"]["cycles"], 0)
            self.assertEqual(again["counters"], first["counters"])
            self.assertEqual(again["registers"], first["registers"])
        flushed = "--set", "launch.flush=true"  # of the arguments, which are copied in
        bare = self.capture(1, *flushed, *BARE)
        self.assertEqual(self.simulate(*flushed, "launch")["kernels"], bare["kernels"])

    def test_another_result_is_reported(self):
        (self.folder / "cores.ptx").write_text(
            ".version 7.0\n.target sm_70\n.address_size 64\n.global .u32 cores;\n"
            ".entry count() { .reg .u32 %r; mov.u32 %r, %nsmid; st.global.u32 [cores], %r; ret; }"
        )
        self.capture(1, *SMALL, "cores.ptx")
        self.assertTrue(self.simulate(*SMALL, "launch")["replayed"]["same_result"])
        replayed = self.simulate(*SMALL, "--set", "core.count=3", "launch")["replayed"]
        self.assertEqual((replayed["same_result"], replayed["differs_in"]), (False, "cores"))
        self.assertIn("It left other values in cores", self.err)

    def test_a_launch_that_faults_does_so_again(self):
        self.capture(1, *BARE[:-1], "--arg=f32[100]=1", status=1)
        fault = self.err.splitlines()[0]
        self.assertNotIn("same_result", self.simulate("launch", status=1)["replayed"])
        self.assertEqual(self.err.splitlines()[0], fault)

    def test_sweeping_and_disassembling(self):
        self.capture("gather", "--functional", SAVED)
        self.simtlab("sweep", *SMALL, "--set", "launch.latency=1000,3000", "launch")
        with open(self.folder / "sweep/sweep.csv") as file:
            fast, slow = (int(row["cycles"]) for row in csv.DictReader(file))
        self.assertAlmostEqual(slow - fast, 2000, delta=50)
        self.assertIn("tex", self.simtlab("disasm", "launch"))


class Files(Saving):
    def test_version_1_still_opens(self):
        shutil.copy(STORED / "version1.checkpoint", self.folder / "state")
        stats = self.resume(*SMALL, SAVED, "stored")
        self.assertEqual((self.out, names(stats)), ("sum 6\nsum 17\nsum 33\nok\n", ["advance"]))
        stats = self.simulate(*SMALL, STORED / "version1.capture")
        self.assertEqual((self.out, stats["replayed"]["same_result"]), ("sum 17\n", True))

    def test_untouched_memory_costs_nothing(self):
        run = "--functional", *LARGE, SAVED, "sparse"
        runs = [self.checkpoint(2, *run), self.resume(*run)]
        self.assertEqual(self.out, "filled from 1\nok\n")
        runs += [self.capture(2, *run), self.simulate("--functional", *LARGE, "launch")]
        self.assertTrue(runs[-1]["replayed"]["same_result"])
        for contents in self.files().values():
            self.assertLess(len(contents), 32 << 10)
        usual = self.simulate(*run)["host"]["peak_mib"]
        for stats in runs:
            self.assertLess(stats["host"]["peak_mib"], usual + 64)
        self.refuses("memory.size may be too small", "run", "launch")

    def test_damage_is_refused_before_anything_runs(self):
        numbers = random.Random(8)
        for kind, use in ("checkpoint", ["--resume", "FILE", SAVED]), ("capture", ["FILE"]):
            whole = (STORED / f"version1.{kind}").read_bytes()
            path = self.folder / f"my.{kind}"
            command = [path.name if word == "FILE" else word for word in use]
            cases = [
                (whole[:8] + b"\2" + whole[9:], "has format version 2, and this simtlab reads 1")
            ]
            cases += [(whole + b"\0", "checksum"), (b"", f"is not a {kind}")]
            for at in 0, *numbers.sample(range(1, len(whole)), 15):
                flipped = whole[at] ^ 1 << numbers.randrange(8)
                cases += [(whole[:at] + bytes([flipped]) + whole[at + 1 :], "damaged")]
                cases += [(whole[:at], "damaged")]
            for contents, message in cases:
                path.write_bytes(contents)
                self.refuses(message, "run", *command)
                self.assertIn(path.name, self.err)
                self.assertEqual(self.out, "")

    def test_a_kill_or_a_full_disk_leaves_the_old_file(self):
        for file, at in WAYS_TO_SAVE:
            options = "run", "--functional", file, "old", at, 2, SAVED
            self.simtlab(*options, "stored")
            before = self.files()
            for limit in 50_000, 1_000_000:
                self.simtlab(*options, "killed", limit, status=128 + signal.SIGKILL)
                self.assertEqual((self.folder / "old").read_bytes(), before["old"])
                before = self.files()  # with a draft, if the file system has no nameless files
                self.refuses("old: File too large", *options, "full", limit)
                self.assertEqual(self.files(), before)
            self.simtlab(*options, "noise")
            self.assertGreater((self.folder / "old").stat().st_size, 1 << 20)

    def test_mistakes(self):
        checkpoint, capture = STORED / "version1.checkpoint", STORED / "version1.capture"
        at = "--checkpoint-at", 2
        for message, *arguments in [
            ("need each other", "--checkpoint", "state", SAVED),
            ("need each other", *at, SAVED),
            ("needs a --capture", "--capture-launch", 1, SAVED),
            ("--keep-running needs", "--keep-running", SAVED),
            ("'0' names no launch", "--capture", "c", "--capture-launch", 0, SAVED),
            ("'add:x' names no launch", "--capture", "c", "--capture-launch", "add:x", SAVED),
            ("cannot write no/state", "--checkpoint", "no/state", *at, SAVED),
            ("not a plain file", "--capture", "/dev/null", SAVED),
            ("another use for that file", "--capture", "c", "--stats", "c", SAVED),
            (
                "cannot be used with --resume",
                "--checkpoint",
                "c",
                *at,
                "--resume",
                checkpoint,
                SAVED,
            ),
            ("are for a program", "--resume", checkpoint, *BARE),
            ("cannot read missing", "--resume", "missing", SAVED),
            ("is a capture, not a checkpoint", "--resume", capture, SAVED),
            ("which needs its program", checkpoint),
            ("are for a .ptx, .cl or .o file", "--grid=2", capture),
        ]:
            with self.subTest(message):
                self.refuses(message, "run", *arguments)
                self.assertEqual((self.out, self.files()), ("", {}))
