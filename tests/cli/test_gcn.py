"""The tools and the policies on AMD's presets."""

import csv
import json
import shutil
import unittest

from harness import ROOT, Case, program

EXAMPLES = ROOT / "examples"
LAUNCH = ["--grid=1", "--block=64", "--arg=8", "--arg=2.5", "--arg=f32[8]=iota", "--arg=f32[8]=1"]
PRINTING = [*LAUNCH, "--print=3"]
RESULT = "1 3.5 6 8.5 11 13.5 16 18.5\n"
NANO = "--gpu=r9-nano"


@unittest.skipUnless(shutil.which("llvm-mc"), "llvm-mc is not installed")
class Assembled(Case):
    def assemble(self, old="", new=""):
        text = (EXAMPLES / "saxpy.s").read_text()
        self.assertIn(old, text)
        (self.folder / "saxpy.s").write_text(text.replace(old, new))
        target = ["-triple=amdgcn-mesa-mesa3d", "-mcpu=fiji", "-filetype=obj"]
        self.execute("llvm-mc", *target, "saxpy.s", "-o", "saxpy.o")
        return "saxpy.o"

    def test_the_example_runs_and_its_arguments_must_fit(self):
        self.assertEqual(self.simtlab("run", NANO, "--check", self.assemble(), *PRINTING), RESULT)
        self.simtlab("run", NANO, "saxpy.o", *LAUNCH, "--arg=1", status=125)
        self.assertIn("saxpy takes 24 bytes of arguments, and --arg gave 28", self.err)
        (self.folder / "other.o").write_text("text")
        self.simtlab("run", NANO, "other.o", status=125)
        self.assertIn("other.o is not a code object for GCN", self.err)

    def test_check_names_a_missing_wait(self):
        early = self.assemble("vmcnt(0)", "vmcnt(1)")
        self.simtlab("run", NANO, "--check", early, *LAUNCH, status=1)
        self.assertIn("missing s_waitcnt: v7 is read before flat_load_dword v7", self.err)
        self.assertIn("It needs s_waitcnt vmcnt(0) before v_mac_f32", self.err)

    def test_the_debugger_shows_both_kinds_of_register_and_the_counter(self):
        commands = ["break *16", "run", "print $v0 + $s4", "print exec", "info registers s5 v0"]
        commands += ["cycle 20", "why", "print $s16"]
        script = [word for command in commands for word in ("-ex", command)]
        self.simtlab("debug", NANO, "--batch", *script, self.assemble(), *LAUNCH, status=125)
        self.assertRegex(self.err, r"lane  0: +8 +12 +16 ")  # four times the lane, and n
        self.assertIn("exec = 0x00000000000000ff", self.err)
        self.assertRegex(self.err, r"s5 +0x40200000 +\d+ +2.5\nv0 +0x00000000")
        self.assertIn("waits for vmcnt to fall to 0, starting with", self.err)
        self.assertIn("there is no $s16; there are $v0", self.err)

    def test_occupancy_counts_scalar_registers(self):
        greedy = self.assemble("wavefront_sgpr_count = 16", "wavefront_sgpr_count = 100")
        answer = json.loads(self.simtlab("occupancy", NANO, "--json", "--threads=256", greedy))
        self.assertEqual((answer["blocks"], answer["limit"]), (800 // 112, "scalar registers"))

    def test_a_sweep_takes_an_object(self):
        axis = "--set=waitcnt.cadence=4,40"
        self.simtlab("sweep", NANO, axis, "--csv=runs.csv", self.assemble(), *LAUNCH)
        quick, slow = csv.DictReader((self.folder / "runs.csv").read_text().splitlines())
        self.assertLess(int(quick["cycles"]), int(slow["cycles"]))

    def test_the_report_lists_the_machine_code(self):
        self.simtlab("run", NANO, "--report=report.html", self.assemble(), *LAUNCH)
        self.assertIn("flat_load_dword v7, v[4:5]", (self.folder / "report.html").read_text())


@unittest.skipUnless(program("opencl").exists(), "simtlab was built without OpenCL")
class Compiled(Case):
    def test_one_saxpy_in_each_language(self):
        self.assertEqual(self.simtlab("run", EXAMPLES / "saxpy.ptx", *PRINTING), RESULT)
        for gpu in "v100", "hd7970", "r9-nano":
            out = self.simtlab("run", "--gpu", gpu, "--check", EXAMPLES / "saxpy.cl", *PRINTING)
            self.assertEqual(out, RESULT)

    def test_a_checkpoint_and_a_capture_of_the_second_launch(self):
        command = program("opencl_benchmarks"), "saxpy", "histogram"
        quick = NANO, "--functional"
        saving = "--checkpoint=state", "--checkpoint-at=2", "--keep-running"
        _, second = self.simulate(*quick, *saving, *command)["kernels"]
        printed = self.out
        (resumed,) = self.simulate(*quick, "--resume=state", *command)["kernels"]
        self.assertEqual(self.out, printed)
        self.simulate(*quick, "--capture=launch", "--capture-launch=2", *command)
        (replayed,) = self.simulate(*quick, "launch")["kernels"]
        for kernel in resumed, replayed:
            self.assertEqual(
                (kernel["name"], kernel["counters"]), ("histogram", second["counters"])
            )
        self.simtlab("run", "--gpu=hd7970", "launch", status=125)
        self.assertIn("needs a GPU whose gpu.isa is gcn3", self.err)
