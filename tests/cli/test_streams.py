"""Work that is queued: streams, graphs, managed memory, several GPUs and nested launches."""

from harness import NVCC, SAXPY_PTX, Case, program

MODES = [], ["--functional"]
TWO_GPUS = "--set", "gpu.count=2"
MIB = 1 << 20
PAGES = MIB // (64 << 10)


class Streams(Case):
    def test_what_overlaps(self):
        stats = self.passes(program("stream_timing"))
        self.assertNotIn("unrepeatable", stats["host"])
        first, second, third, fourth = stats["kernels"][:4]
        self.assertEqual(second["start"], first["start"] + first["counters"]["cycles"])
        self.assertEqual(third["start"], fourth["start"])
        self.assertTrue(third["overlapped"] and "overlapped" not in first)

        total = stats["total"]
        self.assertLess(total["cycles"], sum(k["counters"]["cycles"] for k in stats["kernels"]))
        self.assertEqual(total["issue.slots"], total["cycles"] * 80 * 4)
        self.assertEqual(total["issue.used"], total["warp_instructions"])

    def test_what_stops_overlap(self):
        for setting, word in [
            ("launch.concurrent=1", "one-kernel"),
            ("queue.count=1", "one-queue"),
            ("copy.engines=1", "one-engine"),
        ]:
            with self.subTest(setting):
                self.passes("--set", setting, program("stream_timing"), word)

    def test_the_hosts_side(self):
        for mode in MODES:
            self.assertNotIn("unrepeatable", self.passes(*mode, program("host_side"))["host"])
            for word, why in ("threads", "several host threads"), ("unprompted", "no call"):
                stats = self.passes(*mode, program("host_side"), word)
                self.assertIn(why, stats["host"]["unrepeatable"])

    def test_graphs(self):
        self.passes(program("graphs"), "timed")
        self.passes("--functional", program("graphs"))

    def test_counters_do_not_depend_on_how_time_is_advanced(self):
        small = "--set", "core.count=3", "--set", "memory.partitions=2", *TWO_GPUS
        for name, *words in [
            ["host_side"],
            ["graphs"],
            ["peers"],
            ["nested"],
            ["unified", "half"],
            ["unified", "pinned"],
        ]:
            usual = self.passes(*small, program(name), *words)
            for way in "sim.window=1", "sim.window=13", "sim.step=true":
                with self.subTest(name=name, way=way):
                    again = self.passes(*small, "--set", way, program(name), *words)
                    self.assertEqual(again["kernels"], usual["kernels"])
                    self.assertEqual(again["total"], usual["total"])


class AwkwardHosts(Case):
    def each(self, names, *options, status=0):
        for name in names.split():
            for mode in MODES:
                with self.subTest(name=name, mode=mode):
                    small = "--set", "core.count=8", "--set", "host.poll=1000"
                    command = *mode, *small, *options, program("awkward_hosts"), name
                    self.simulate(*command, status=status)
                    self.assertEqual(self.out, "ok\n")

    def test_none_is_taken_for_a_deadlock_or_left_waiting(self):
        self.each("set_flag_after_polling", "--set", "host.poll=10000")
        self.each("set_flag_from_threads_that_end help_from_a_new_thread fill_no_queue")
        self.each("spin_making_calls wait_for_values launch_from_a_destructor")

    def test_failures_reach_the_host(self):
        self.each("hear_of_a_fault reset_the_other_gpu", *TWO_GPUS, status=1)
        self.each("wait_for_a_value_in_vain", status=1)
        self.assertIn("deadlock", self.err)

    def test_memory_lasts_as_long_as_it_should(self):
        self.each("free_a_peer_copys_source reset_under_a_graph", *TWO_GPUS)
        self.each("go_round_the_addresses allocate_many")


class Unified(Case):
    def total(self, word, *options):
        return self.passes(*options, program("unified"), word)["total"]

    def test_each_page_faults_each_time_the_host_has_had_it(self):
        total = self.total("plain")
        self.assertEqual(total["unified.faults"], 2 * PAGES)
        self.assertEqual(total["unified.host_faults"], PAGES)
        self.assertEqual(total["unified.bytes_in"], 2 * MIB)
        self.assertEqual(self.total("half")["unified.faults"], PAGES + PAGES // 2)

    def test_a_prefetch_removes_page_faults(self):
        total = self.total("prefetch")
        self.assertEqual((total["unified.faults"], total["unified.prefetched"]), (0, 2 * PAGES))
        self.assertLess(10 * total["cycles"], self.total("plain")["cycles"])

    def test_read_mostly_pages_are_copied_once(self):
        total = self.total("read-mostly")
        self.assertEqual((total["unified.faults"], total["unified.bytes_out"]), (PAGES, 0))

    def test_mapped_memory_is_reached_across_the_link(self):
        for word in "pinned", "accessed-by":
            total = self.total(word)
            # Each of two launches reads and writes every line, at 12 GB/s and 1380 MHz.
            self.assertEqual((total["unified.faults"], total["link.requests"]), (0, 4 * MIB // 128))
            self.assertGreater(total["cycles"], 2 * MIB / 12e9 * 1380e6)

    def test_pages_are_evicted_when_memory_is_full(self):
        total = self.total("plain", "--set", "memory.size=1MiB", "--set", "core.count=2")
        self.assertGreater(total["unified.evictions"], 0)

    def test_an_integrated_gpu_moves_nothing(self):
        for word in "plain", "prefetch", "pinned":
            total = self.total(word, "--gpu", "orin")
            moved = [total[key] for key in ("unified.faults", "link.bytes_in", "link.bytes_out")]
            self.assertEqual(moved, [0, 0, 0])


class Devices(Case):
    def test_peers(self):
        stats = self.passes(*TWO_GPUS, program("peers"), "timed")
        self.assertEqual([kernel["gpu"] for kernel in stats["kernels"]], [0, 1, 0, 1])
        self.assertEqual(stats["total"]["link.requests"], 2)
        self.passes(*TWO_GPUS, "--functional", program("peers"))

    def test_a_peers_memory_must_be_asked_for(self):
        self.simulate(*TWO_GPUS, program("peers"), "forbidden", status=1)
        self.assertEqual(self.out, "ok\n")

    def test_nested_launches(self):
        for mode in MODES:
            self.passes(*mode, program("nested"))

    def test_each_nested_launch_pays_its_cost(self):
        def cycles(latency):
            options = "--set", f"launch.child_latency={latency}"
            return self.passes(*options, program("nested"), "chain")["total"]["cycles"]

        self.assertAlmostEqual(cycles(20000) - cycles(10000), 10 * 10000, delta=1000)

    def test_printf_and_malloc(self):
        for mode in MODES:
            self.simulate(*mode, program("device_libc"))
            lines = self.out.splitlines()
            self.assertEqual((lines[:2], lines[4:]), (lines[2:4], ["ok"]))

    def test_the_driver_loads_ptx_fatbins_and_cubins(self):
        (self.folder / "k.cu").write_text(
            'extern "C" __global__ void saxpy(int n, float a, float *x, float *y)'
            "{ int i = threadIdx.x; if (i < n) y[i] += a * x[i]; }"
        )
        self.execute(NVCC, "k.cu", "-fatbin", "-o", "k.fatbin")
        self.execute(NVCC, "k.cu", "-cubin", "-lineinfo", "-o", "k.cubin")
        self.execute(NVCC, "k.cu", "-cubin", "-o", "bare.cubin")
        (self.folder / "old mac").write_text("\ufeff// k\n" + SAXPY_PTX.read_text(), newline="\r")
        (self.folder / "libcudadevrt.a").write_bytes(b"!<arch>\n\0\1")
        for mode in MODES:
            self.passes(*mode, program("driver_api"), SAXPY_PTX, "k.fatbin", "k.cubin", "old mac")
        (self.folder / "wide").write_text(SAXPY_PTX.read_text(), encoding="utf-16")
        (self.folder / "cut").write_bytes((self.folder / "k.cubin").read_bytes()[:200])
        with (self.folder / "huge").open("w") as file:
            file.truncate(1 << 32)
        for name, why in ("wide", "UTF-16"), ("cut", "cut short"), ("huge", "over 1024 MiB"):
            self.simulate(program("driver_api"), name, status=1)
            self.assertIn(why, self.err)
        self.simulate(program("driver_api"), "bare.cubin", status=1)
        self.assertIn("-lineinfo for a cubin", self.err)
