"""Whatever goes wrong, the user learns what, and keeps the statistics."""

import signal
import time

from harness import HOST_FLAGS, NVCC, ROOT, SAXPY_PTX, SIMTLAB, Case, program

TROUBLE = program("trouble")


def kernels(stats):
    return [kernel["name"].split("(")[0] for kernel in stats["kernels"]]


class Kernels(Case):
    def test_a_fault_is_located_and_fails_a_program_that_ignores_it(self):
        stats = self.simulate("--quiet", TROUBLE, "overrun", status=1)
        source = (ROOT / "tests/programs/trouble.cu").read_text().splitlines()
        line = next(n for n, text in enumerate(source, 1) if "the line that is reported" in text)
        for part in [
            "out-of-bounds global write of 4 bytes at 0x2",
            "400 bytes from the start of the 400-byte allocation",
            "overrun(int*)",
            "block (1,0,0), thread (36,0,0)",
            f"trouble.cu:{line}",
            "700, cudaErrorIllegalAddress",
        ]:
            self.assertIn(part, self.err)
        self.assertEqual(kernels(stats), ["fine", "overrun"])
        self.assertIn("out-of-bounds", stats["kernels"][1]["error"])

    def test_a_lock_is_diagnosed_under_the_stack(self):
        self.simulate("--gpu", "gtx480", program("spin_lock"), status=1)
        self.assertRegex(self.err, r"lanes 0xfffffffe spin in a loop at \S*spin_lock.cu:9")
        self.assertIn("lanes 0x00000001 wait to reconverge", self.err)

    def test_a_launch_that_cannot_fit_names_the_limit(self):
        self.passes(program("bad_launch"))
        self.assertIn("2048; it must be from 1 to 1024", self.err)

    def test_what_is_unimplemented_is_named_when_it_is_used(self):
        self.simulate(TROUBLE)
        self.assertEqual(kernels(self.simulate(TROUBLE, "instruction", status=125)), ["fine"])
        self.assertIn("'isspacep.const' is not implemented", self.err)

    def test_a_call_that_is_unimplemented_fails_and_is_named_once(self):
        self.simulate(TROUBLE, "function")
        self.assertEqual(self.out.count("cudaErrorNotSupported"), 2)
        self.assertEqual(self.err.count("cudaIpcGetMemHandle is not implemented"), 1)

    def test_an_assertion_says_what_failed_and_where(self):
        self.simulate(TROUBLE, "assert", status=1)
        self.assertIn("Assertion `data[threadIdx.x] == 2` failed", self.err)
        self.assertRegex(self.err, r"trouble.cu:\d+\n.*710, cudaErrorAssert")

    def test_a_deadlock_is_found_when_the_host_only_polls(self):
        for mode in [], ["--functional"]:
            self.simulate(*mode, TROUBLE, "poll", status=1)
            self.assertIn("deadlock in waits_for_nobody", self.err)


class Endings(Case):
    def test_the_cycle_limit_counts_every_kernel(self):
        stats = self.simulate("--max-cycles", 20000, TROUBLE, "forever")
        self.assertEqual(stats["total"]["cycles"], 20000)
        self.assertEqual(kernels(stats), ["fine", "forever"])

    def test_statistics_survive_a_crash_or_a_sudden_exit(self):
        self.assertEqual(kernels(self.simulate(TROUBLE, "exit", status=7)), ["fine"])
        self.assertEqual(kernels(self.simulate(TROUBLE, "abort", status=134)), ["fine"])
        self.environment["ASAN_OPTIONS"] = (
            self.environment.get("ASAN_OPTIONS", "") + ":handle_segv=0"
        )
        self.assertEqual(kernels(self.simulate(TROUBLE, "crash", status=139)), ["fine"])
        self.assertIn("the program was ended by signal 11 (Segmentation fault)", self.err)

    def test_a_child_of_fork_does_not_run_its_parents_work(self):
        self.assertEqual(kernels(self.simulate(TROUBLE, "fork")), ["fine", "fine"])
        self.assertEqual(self.out, "started\ncudaErrorInitializationError\n")
        self.assertEqual(self.err.count("a child of fork cannot use a GPU"), 1)

    def test_statistics_survive_a_closed_pipe(self):
        with self.start(SIMTLAB, "run", "--stats", self.stats_path, TROUBLE, "overrun") as run:
            run.stderr.close()
            run.wait()
        self.assertEqual(kernels(self.stats()), ["fine", "overrun"])

    def test_ctrl_c_keeps_the_running_kernel(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # in case it was ignored
        for patience in 0.3, 3, 30:  # the signal has to find the kernel already running
            with self.start(SIMTLAB, "run", "--stats", self.stats_path, TROUBLE, "forever") as run:
                run.stdout.readline()
                time.sleep(patience)
                run.send_signal(signal.SIGINT)
                self.assertEqual(run.wait(), -signal.SIGINT)
            if kernels(self.stats()) != ["fine"]:
                break
        self.assertEqual(kernels(self.stats()), ["fine", "forever"])


class Refusals(Case):
    def test_binaries_that_cannot_run_say_how_to_rebuild(self):
        self.environment.pop("NVCC_APPEND_FLAGS", None)
        only_cubin = "-gencode", "arch=compute_75,code=sm_75", "-cudart", "shared"
        self.execute(NVCC, ROOT / "bench/saxpy.cu", *only_cubin, "-o", "no_ptx")
        self.refuses("-gencode", "run", "./no_ptx")
        self.execute(NVCC, ROOT / "bench/saxpy.cu", "-o", "static")
        self.refuses("simtlab build --", "run", "./static")
        if not HOST_FLAGS:  # our sanitized libraries cannot be loaded into a plain program
            self.refuses("simtlab build --", "run", "sh", "-c", "./static")

    def test_bad_usage(self):
        self.refuses("did you mean 'run'?", "rnu")
        self.refuses("did you mean '--stats'?", "run", "--stast", "x", TROUBLE)
        self.refuses("--gpu needs a value", "run", "--gpu")
        self.refuses("nothing to run", "run")
        self.refuses("No such file", "run", "./absent")
        self.refuses("No such file", "run", "absent.cu")
        self.refuses("did you mean 'v100'?", "run", "--gpu", "v10", TROUBLE)
        self.refuses("did you mean 'l1.size'?", "run", "--set", "l1.szie=0", TROUBLE)
        self.refuses("l1.ways", "run", "--set", "l1.size=1KiB", TROUBLE)

    def test_an_unwritable_output_is_noticed_before_the_run(self):
        (self.folder / "file").touch()
        for option in "stats report timeline sample-file trace-memory capture".split():
            for path, why in [
                ("absent/out", "No such file"),
                ("file/out", "Not a directory"),
                (".", "Is a directory"),
                (300 * "n", "File name too long"),
            ]:
                self.refuses(f"cannot write {path}: {why}", "run", f"--{option}", path, TROUBLE)
                self.assertEqual(self.out, "")

    def test_malformed_ptx(self):
        (self.folder / "bad.ptx").write_text(
            SAXPY_PTX.read_text().replace("%xi, %yi;\n    st", "; st")
        )
        self.refuses("bad.ptx:29:25: expected an operand\n", "run", "bad.ptx")
        self.assertTrue(self.err.endswith(" " * 24 + "^\n"))

    def test_bad_arguments_to_ptx(self):
        def refuses(message, *values):
            self.refuses(message, "run", SAXPY_PTX, *[f"--arg={value}" for value in values])

        refuses("takes 4 arguments", 1)
        refuses("not a value of type u32", 2**32, 1, 0, 0)
        refuses("is not a pointer", "f32[1]", 1, 0, 0)
        refuses("2 values for 3 elements", 1, 1, "f32[3]=1,2", 0)
        self.refuses("has no kernel 'daxpy'", "run", SAXPY_PTX, "--kernel", "daxpy")
