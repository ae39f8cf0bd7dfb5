"""OpenCL programs through the ICD loader, and .cl files with no host program."""

import shutil
import unittest

from harness import SIMTLAB, Case, program

TESTS = program("opencl_tests")
PRINTED = [
    "-2 254 0xff 1099511627776  2.50 text c 1.0,2.5,3.0,4.0 -2,1 100%",
    "[  7|7  |2.5|2.500000|68719476736|end]",
]
SCALE = """#include "factor.h"
kernel void scale(global float *data, local float *staged, short2 add)
{
    staged[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = FACTOR * staged[1 - get_local_id(0)] + add.y;
}
"""
SCALE_ARGUMENTS = [
    "--grid=2",
    "--block=2",
    "--arg=f32[4]=iota",
    "--arg=8",
    "--arg=0,-1",
    "--print=0",
]


@unittest.skipUnless(TESTS.exists(), "simtlab was built without OpenCL")
class OpenCL(Case):
    def test_buffers_events_and_programs(self):
        self.passes(TESTS, "buffers", "events", "programs", "threads")

    def test_a_launch_fails_if_its_arguments_have_no_room(self):
        self.simtlab("run", "--gpu=hd7970", "--set=memory.size=1MiB", TESTS, "full")
        self.assertEqual(self.out, "ok\n")
        self.assertIn("no memory is left for a grid's arguments", self.err)

    def test_kernels_and_their_simulated_time(self):
        for gpu in "v100", "hd7970":
            with self.subTest(gpu):
                stats = self.simulate("--gpu", gpu, "--set=sim.check=true", TESTS, "kernels")
                names = [kernel["name"] for kernel in stats["kernels"]]
                self.assertEqual(names, ["calls", "values", "sums", "copies", "prints"])
                times, *rest = self.out.splitlines()
                self.assertEqual(rest, [*PRINTED, "ok"])
                cycles = stats["kernels"][2]["counters"]["cycles"]
                start, end = map(int, times.split())
                period = 1000 / stats["config"]["clock.core"]
                self.assertAlmostEqual(start, stats["config"]["launch.latency"] * period, delta=1)
                self.assertAlmostEqual(end, cycles * period, delta=1)

    def test_images(self):
        for gpu in "v100", "r9-nano":
            with self.subTest(gpu):
                stats = self.passes("--gpu", gpu, TESTS, "images")
                self.assertEqual(stats["total"]["texture.accesses"] > 0, gpu == "v100")

    def test_benchmarks(self):
        names = ["saxpy", "histogram", "blackscholes", "sgemm"]
        self.passes("--functional", program("opencl_benchmarks"), *names)

    def test_a_fault_names_its_line(self):
        self.simtlab("run", TESTS, "fault", status=1)
        self.assertEqual(self.out, "ok\n")
        self.assertIn("program_source.cl:3", self.err)
        self.assertNotIn("CUDA", self.err)

    def count_compilations(self):
        """Each adds a line to the file `runs`, and clang's version is the file `version`."""
        counting = self.folder / "clang"
        real = shutil.which("clang-14") or shutil.which("clang")
        counting.write_text(
            f'#!/bin/sh\n[ "$1" = --version ] && exec cat version\necho >>runs\nexec {real} "$@"\n'
        )
        counting.chmod(0o755)
        (self.folder / "version").write_text("14.0.0")
        self.environment["SIMTLAB_CLANG"] = str(counting)
        return counting

    def test_runs_share_a_build_until_clang_or_its_path_for_headers_changes(self):
        (self.folder / "scale.cl").write_text(SCALE)
        for factor in "2", "3":
            (self.folder / factor).mkdir()
            (self.folder / factor / "factor.h").write_text(f"#define FACTOR {factor}\n")
        self.count_compilations()
        command = [SIMTLAB, "run", "--functional", "scale.cl", *SCALE_ARGUMENTS]
        self.environment["CPATH"] = "2"
        for process in [self.start(*command) for _ in range(2)]:
            self.assertEqual(process.communicate()[0], "1 -1 5 3\n")
        self.assertEqual((self.folder / "runs").read_text(), "\n" * 2)
        (self.folder / "version").write_text("14.0.1")
        self.execute(*command)
        self.assertEqual((self.folder / "runs").read_text(), "\n" * 4)
        self.environment["CPATH"] = "3"
        self.assertEqual(self.execute(*command), "2 -1 8 5\n")

    def test_a_file_is_compiled_again_only_when_it_changes(self):
        (self.folder / "scale.cl").write_text(SCALE)
        (self.folder / "factor.h").write_text("#define FACTOR 10\n")
        counting = self.count_compilations()
        for _ in range(2):
            self.simtlab("run", "--report=page.html", "scale.cl", *SCALE_ARGUMENTS)
            self.assertEqual(self.out, "9 -1 29 19\n")
            self.assertEqual((self.folder / "runs").read_text(), "\n\n")
        self.assertIn(
            "FACTOR * staged[1 - get_local_id(0)]", (self.folder / "page.html").read_text()
        )
        self.assertIn("bar.sync", self.simtlab("disasm", "scale.cl"))
        self.refuses("scale takes 3 arguments", "run", "scale.cl")

        (self.folder / "factor.h").write_text("#define FACTOR nothing\n")
        self.refuses("scale.cl:6:30: error: use of undeclared", "run", "scale.cl", *SCALE_ARGUMENTS)
        counting.unlink()
        self.refuses("OpenCL needs clang 14, libclc", "run", "scale.cl", *SCALE_ARGUMENTS)
