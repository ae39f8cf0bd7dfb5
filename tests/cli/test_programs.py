"""Whole CUDA programs get their results right."""

import csv
import re

from harness import BUILD, ROOT, Case, program

PRESETS = ["g80", "gtx480", "v100"]
with open(ROOT / "bench/gpgpu-sim.csv") as file:
    BENCHMARKS = {row["program"]: row for row in csv.DictReader(file)}


class Benchmarks(Case):
    def check_totals(self, name, total):
        # GPGPU-Sim's count is an independent one. In bfs it depends on who wins each race.
        peer = int(BENCHMARKS[name]["warp_instructions"])
        self.assertAlmostEqual(
            total["ptx_warp_instructions"], peer, delta=peer / 100 if name == "bfs" else 0
        )
        if "cycles" in total:
            stalls = sum(count for key, count in total.items() if key.startswith("stall."))
            self.assertEqual(total["issue.used"] + stalls, total["issue.slots"])

    def test_on_every_preset_timed_and_functional(self):
        self.assertEqual(len(BENCHMARKS), 8)
        for name in BENCHMARKS:
            for gpu in PRESETS:
                for mode in [], ["--functional"]:
                    with self.subTest(name=name, gpu=gpu, mode=mode):
                        stats = self.passes("--gpu", gpu, *mode, program(name))
                        self.check_totals(name, stats["total"])

    def test_counters_do_not_depend_on_how_time_is_advanced(self):
        for name in BENCHMARKS:
            usual = self.passes(program(name), 0.125)["kernels"]
            for way in "sim.window=0", "sim.window=1", "sim.window=13", "sim.step=true":
                with self.subTest(name=name, way=way):
                    again = self.passes("--set", way, program(name), 0.125)["kernels"]
                    self.assertEqual(again, usual)

    def test_saxpy_moves_what_it_should(self):
        stats = self.passes(program("saxpy"))
        sectors = 2**18 * 4 // 32
        self.assertEqual(stats["total"]["global.load_sectors"], 2 * sectors)
        self.assertEqual(stats["total"]["global.store_sectors"], sectors)
        self.assertEqual((stats["format"], stats["gpu"]), (1, "v100"))
        kernel = stats["kernels"][0]
        self.assertEqual(kernel["name"], "saxpy(int, float, float const*, float*)")
        self.assertEqual((kernel["grid"], kernel["block"]), ([1024, 1, 1], [256, 1, 1]))
        for name, count in stats["total"].items():
            if not name.startswith(("copy.", "link.")):
                self.assertEqual(kernel["counters"][name], count, name)
        self.assertEqual(stats["total"]["link.bytes_in"], 2 * 2**18 * 4)


class Programs(Case):
    def test_cases_that_simulators_get_wrong(self):
        cases = "shuffle fused_fma carry_chain bad_launch spin_lock unrecorded_event"
        for name in f"{cases} managed grid_sync thrust_sort average_race".split():
            for mode in [], ["--functional"]:
                with self.subTest(name=name, mode=mode):
                    self.passes(*mode, program(name))

    def test_libraries_textures_and_tensor_cores(self):
        for name in "algorithms", "textures":
            for mode in [], ["--functional"]:
                with self.subTest(name=name, mode=mode):
                    self.passes(*mode, program(name))
        self.passes(program("tensor_gemm"))

    def test_asynchronous_copies_and_clusters(self):
        for mode in [], ["--functional"]:
            self.passes("--gpu", "h100", *mode, program("async_copies"))

    def test_ordinary_cuda(self):
        for name in "language", "language_debug":
            for gpu in "gtx480", "v100":
                with self.subTest(name=name, gpu=gpu):
                    self.passes("--gpu", gpu, program(name))

    def test_each_kind_of_fatbin(self):
        for name in "linked", "saxpy_plain", "saxpy_lz4", "saxpy_cubin":
            with self.subTest(name=name):
                self.passes("--functional", program(name))

    def test_runtime_api(self):
        self.simulate(program("runtime_api"), status=1)  # it ends with a fault, on purpose
        self.assertEqual(self.out, "ok\n")

    def test_registers_come_from_a_cubin_only_of_the_same_generation(self):
        def registers(*options):
            stats = self.passes("--functional", *options, program("sgemm"), 0.125)
            return stats["kernels"][0]["registers"]

        own = int(re.search(r"(\d+) registers", self.simtlab("disasm", program("sgemm")))[1])
        self.assertEqual(registers(), own)
        self.assertEqual(registers("--registers", "100"), 100)
        self.assertGreater(registers("--set", "gpu.architecture=75"), own)

    def test_v100_load_latencies_are_within_a_tenth_of_hardware(self):
        self.simulate(program("latency"), "chase@16,2048,65536")
        measured = [float(cycles) for cycles in re.findall(r"([\d.]+) cycles", self.out)]
        self.assertEqual(len(measured), 3)
        for got, hardware in zip(measured, [28, 212, 430]):
            self.assertAlmostEqual(got, hardware, delta=hardware / 10)

    def test_the_support_page_is_current(self):
        def before_last_section(page):  # which depends on the toolkit's release
            return page.rsplit("\n## ", 1)[0]

        self.assertEqual(
            before_last_section(self.execute(ROOT / "scripts/write-support", BUILD)),
            before_last_section((ROOT / "docs/support.md").read_text()),
            "run: make docs",
        )
