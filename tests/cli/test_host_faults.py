"""A full disk, a failed allocation or a kill corrupts no file, and loses no finished kernel.

Each test fails some of a run's writes or allocations in turn. SIMTLAB_EVERY_FAULT=1 fails them all.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BARE, HOST_FLAGS, ROOT, SIMTLAB, Case, is_alive, program, wait_until
from traces import straight, trace_text

TROUBLE = program("trouble")
SMALL = ["--gpu=gtx480", "--set=core.count=1", "--threads=1"]
OUTPUTS = {
    "stats": "s.json",
    "report": "r.html",
    "timeline": "t.json",
    "sample-file": "samples.csv",
    "trace-instructions": "issues.csv",
    "trace-memory": "memory.csv",
}
WRITE_ALL = [f"--{option}={name}" for option, name in OUTPUTS.items()]
OLD = b"an earlier run's"
NO_ROOM = "No space left on device"
NO_MEMORY = "no memory left|Cannot allocate memory"


def setUpModule():
    global SHIM
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    SHIM = Path(folder.name) / "shim.so"
    flags = ["-shared", "-fPIC"] + ([] if HOST_FLAGS else ["-DFAILS_ALLOCATIONS"])
    subprocess.run(["cc", *flags, ROOT / "tests/cli/fault_shim.c", "-o", SHIM], check=True)


def launches(stats):
    return [kernel["counters"] for kernel in stats["kernels"] if "error" not in kernel]


class FaultCase(Case):
    def setUp(self):
        super().setUp()
        self.state = self.stats_path.with_name("state")

    def run_with(self, kind, number, *arguments):
        """Returns the exit status, and how many operations it came to."""
        self.state.write_bytes(bytes(1 << 18))
        environment = {
            **self.environment,
            "LD_PRELOAD": str(SHIM),
            "FAULT": f"{kind} {number}",
            "FAULT_STATE": str(self.state),
            "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
        }
        run = subprocess.run(
            [SIMTLAB, *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
        )
        self.out, self.err = run.stdout, run.stderr
        return run.returncode, int.from_bytes(self.state.read_bytes()[:4], "little")

    def numbers(self, kind, usual, *arguments):
        """Runs it once with no fault, and spreads that many numbers over its operations."""
        status, count = self.run_with(kind, 1 << 30, *arguments)
        self.assertEqual(status, 0, self.err)
        self.assertGreater(count, 0)
        usual = (usual + 2) // 3 if HOST_FLAGS else usual
        step = 1 if os.environ.get("SIMTLAB_EVERY_FAULT") else -(-count // usual)
        return range(count, 0, -step)

    def limited(self, limit, *arguments, status=125):
        self.execute(
            "sh", "-c", f'ulimit {limit}; exec "$@"', "-", SIMTLAB, *arguments, status=status
        )

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def recover(self, status=0):
        self.simtlab("recover", "--stats", self.stats_path, status=status)
        return None if status else self.stats()


class OneRun(FaultCase):
    def fail_each(self, kind, usual, endings, *command):
        """`endings` has what is to be said for each exit status that there may be."""
        numbers = self.numbers(kind, usual, *command)
        good = self.files()
        expected = json.loads(good["s.json"])
        for number in numbers:
            for folder in self.folder, self.temporary:
                shutil.rmtree(folder)
                folder.mkdir()
            for name in good:
                (self.folder / name).write_bytes(OLD)
            status, _ = self.run_with(kind, number, *command)
            with self.subTest(kind=kind, number=number, said=self.err[-600:]):
                self.assertIn(status, endings)
                self.assertRegex(self.err, endings[status])
                if kind == "stop" and self.err:  # something had been simulated
                    self.assertNotIn(OLD, self.files().values())
                self.check_files(good, is_complete=status == 0, was_killed=status < 0)
                self.check_statistics(expected, is_complete=status == 0)

    def check_files(self, good, is_complete, was_killed):
        """Each is the old one, or this run's as far as it went, with nothing torn."""
        for name, text in self.files().items():
            whole = name.removesuffix(".partial")
            self.assertIn(whole, good)
            if is_complete:
                self.assertEqual(name, whole)
                self.assertNotEqual(text, OLD)
            if text == OLD or (was_killed and name != whole):
                continue
            if whole.endswith(".csv"):
                rows = text.splitlines(keepends=True)  # the last may be of half an interval
                self.assertTrue(
                    text.endswith(b"\n") and good[whole].startswith(b"".join(rows[:-1]))
                )
                self.assertTrue(text == good[whole] or not is_complete, name)
            elif whole == "t.json":  # a full disk has no room for the last bracket
                json.loads(text if name == whole else text.rstrip(b"]\n") + b"]")
            elif whole == "r.html":
                self.assertEqual(text[-100:], good[whole][-100:])
            elif whole != "s.json" and text != good[whole]:  # a capture of a launch cut short
                self.assertEqual(
                    self.start(SIMTLAB, "run", "--quiet", name).communicate(), ("", "")
                )

    def check_statistics(self, expected, is_complete):
        text = (self.folder / "s.json").read_bytes()
        has_finished = "started" in self.out or "\nsaxpy\n" in self.err
        stats = None if text == OLD else json.loads(text)
        if not stats and has_finished and "cannot record statistics" not in self.err:
            stats = self.recover()
        if is_complete:
            self.assertEqual({**stats, "host": 0}, {**expected, "host": 0})
        if stats and (launches(stats) or "started" in self.out):
            self.assertEqual(launches(stats)[0], launches(expected)[0])

    def test_a_full_disk(self):
        program_run = ["run", *SMALL, *WRITE_ALL, "--capture=c", "--keep-running", TROUBLE]
        for kind, usual, command in [
            ("full", 25, program_run),
            ("once", 7, program_run),
            ("full", 4, ["run", *SMALL, *WRITE_ALL, *BARE]),
        ]:
            for path in self.folder.iterdir():
                path.unlink()
            # One write only claims the timeline's low numbers, and a run can do without it.
            endings = {125: NO_ROOM} | ({0: "^"} if kind == "once" else {})
            self.fail_each(kind, usual, endings, *command)

    def test_a_kill_within_any_write(self):
        saving = ["--checkpoint=c", "--checkpoint-at=1", "--keep-running"]
        command = ["run", *SMALL, *WRITE_ALL, *saving, TROUBLE]
        self.fail_each("kill", 8, {-signal.SIGKILL: "^"}, *command)

    def test_a_request_to_stop_within_any_write(self):
        for target in BARE, [TROUBLE]:
            self.fail_each("stop", 4, {-signal.SIGTERM: "^"}, "run", *SMALL, *WRITE_ALL, *target)

    @unittest.skipIf(HOST_FLAGS, "AddressSanitizer has its own allocator")
    @unittest.skipIf(os.environ.get("COVERAGE") == "ON", "gcov cannot survive a failed allocation")
    def test_a_failed_allocation(self):
        endings = {0: "^", 125: NO_MEMORY}
        self.fail_each("memory", 10, endings, "run", *SMALL, *WRITE_ALL, *BARE)

    @unittest.skipIf(HOST_FLAGS, "AddressSanitizer has its own allocator")
    @unittest.skipIf(os.environ.get("COVERAGE") == "ON", "gcov cannot survive a failed allocation")
    def test_a_failed_allocation_in_a_program(self):
        endings = {0: "^", 1: NO_MEMORY, 125: NO_MEMORY}  # it exits 1 if its cudaMalloc fails
        self.fail_each("memory", 6, endings, "run", *SMALL, "--stats=s.json", TROUBLE)


class Limits(FaultCase):
    def test_statistics_too_large_to_write_can_be_recovered(self):
        (self.folder / "s.json").write_bytes(OLD)
        self.limited("-f 80", "run", *SMALL, "--stats=s.json", *BARE)
        self.assertIn("cannot write s.json: File too large", self.err)
        self.assertIn("simtlab recover --stats FILE", self.err)
        self.assertEqual(self.files(), {"s.json": OLD})
        recovered = self.recover()
        cut = self.stats_path.rename(self.folder / "cut.json")
        self.assertEqual(recovered["total"], self.simulate(*SMALL, *BARE)["total"])
        said = self.start(SIMTLAB, "compare", self.stats_path, cut).communicate()[1]
        self.assertIn("its status is incomplete: they were recovered", said)
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_no_room_for_a_traces_records(self):
        warp = straight("1 R4 FADD 2 R4 R5 0")
        (self.folder / "kernel-1.traceg").write_text(trace_text([[warp]]))
        (self.folder / "kernel-2.traceg").write_text(trace_text(500 * [32 * [warp]]))
        (self.folder / "kernelslist.g").write_text("kernel-1.traceg\nkernel-2.traceg\n")
        self.limited("-f 400", "replay", *SMALL, "--stats", self.stats_path, "kernelslist.g")
        self.assertRegex(self.err, "cannot keep a kernel's trace in .*: File too large")
        self.assertEqual(len(launches(self.stats())), 1)

    @unittest.skipIf(HOST_FLAGS, "AddressSanitizer needs terabytes of addresses")
    def test_a_cap_on_memory(self):
        self.limited("-v 150000", "run", *SMALL, "--stats=s.json", TROUBLE, status=0)
        for target in BARE, [TROUBLE]:
            self.limited("-v 150000", "run", "--set=core.count=4096", "--threads=1", *target)
            self.assertIn("the host has no memory left", self.err)
        self.limited("-v 150000", "run", *SMALL, *BARE[:-1], "--arg=f32[100000000]")
        self.assertIn("does not fit in the host's memory", self.err)


class Kills(FaultCase):
    def start_forever(self):
        """Returns the run, and the process of a program that its script has started."""
        script = ["sh", "-c", '"$0" forever & echo $! >&2; wait', TROUBLE]
        run = self.start(SIMTLAB, "run", *SMALL, "--stats=s.json", *script)
        self.addCleanup(run.communicate)
        self.addCleanup(run.kill)
        self.assertEqual(run.stdout.readline(), "started\n")
        return run, int(run.stderr.readline())

    def test_killing_simtlab_ends_its_programs_and_keeps_their_kernels(self):
        (self.folder / "s.json").write_bytes(OLD)
        run, simulated = self.start_forever()
        self.refuses("no run has left", "recover")
        self.refuses("still going on", "recover", next(self.temporary.iterdir()))
        run.kill()
        wait_until(lambda: not is_alive(simulated))
        self.assertEqual(self.files(), {"s.json": OLD})
        self.assertEqual(len(launches(self.recover())), 1)
        self.assertIn("may not be the whole run's", self.err)
        self.refuses("no run has left", "recover")

    def test_killing_the_program_keeps_its_kernels(self):
        script = 'echo $$; exec "$0" forever'
        command = [
            "run",
            *SMALL,
            "--stats=s.json",
            "--timeline=t.json",
            "sh",
            "-c",
            script,
            TROUBLE,
        ]
        with self.start(SIMTLAB, *command) as run:
            simulated = int(run.stdout.readline())
            run.stdout.readline()
            os.kill(simulated, signal.SIGKILL)
            self.assertIn("ended by signal 9", run.communicate()[1])
        self.assertEqual(run.returncode, 128 + signal.SIGKILL)
        files = {name: json.loads(text) for name, text in self.files().items()}
        self.assertEqual(len(launches(files["s.json"])), 1)
        self.assertIn("kernel", [event.get("cat") for event in files["t.json"]])
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_one_of_several_must_be_named(self):
        for _ in range(2):
            self.refuses(NO_ROOM, "run", *SMALL, "--stats=/dev/full", *BARE)
        self.refuses("name one of these", "recover")
        first, second = self.temporary.iterdir()
        self.simtlab("recover", first)
        self.assertIn("saxpy", self.err)
        (second / "journal").write_text('{"format": 2}')
        self.refuses("is not a journal of format 1", "recover", second)


class Surroundings(FaultCase):
    def shell(self, line, *arguments, status=0):
        """The line runs simtlab as "$@"."""
        self.execute("sh", "-c", line, "-", SIMTLAB, "run", *SMALL, *arguments, status=status)

    def test_nothing_is_printed_into_a_file_that_took_a_closed_streams_number(self):
        self.simtlab("run", *SMALL, "--trace-memory=good.csv", *BARE)
        self.shell('"$@" <&- >&- 2>&-', "--trace-memory=m.csv", "--stats=s.json", *BARE)
        self.assertEqual(self.files()["m.csv"], self.files()["good.csv"])
        self.shell('"$@" >&-', "--stats=-", TROUBLE, status=125)
        self.assertEqual(
            self.err, "simtlab: error: cannot write /dev/stdout: Bad file descriptor\n"
        )

    def test_a_parent_that_ignores_its_children(self):
        self.shell('env --ignore-signal=CHLD "$@"', TROUBLE, "exit", status=7)

    def test_a_stream_that_others_write_to(self):
        self.shell('{ echo first; "$@"; echo last; } >log', "--stats=-", *BARE)
        first, *stats, last = self.files()["log"].splitlines()
        self.assertEqual((first, last), (b"first", b"last"))
        self.assertEqual(len(launches(json.loads(b"".join(stats)))), 1)
        self.shell('{ echo first; "$@"; } >log', "--trace-memory=/dev/stdout", TROUBLE)
        self.assertRegex(
            self.files()["log"], rb"^first\n# simtlab memory.*\n.*\n.*miss\nstarted\n$"
        )

    def test_a_socket_that_does_not_block(self):
        ours, theirs = socket.socketpair()
        theirs.setblocking(False)
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        with theirs:
            command = [SIMTLAB, "run", *SMALL, "--quiet", "--stats=-", *BARE]
            run = subprocess.Popen(command, env=self.environment, stdout=theirs)
        with run, ours, ours.makefile() as stream:
            self.assertEqual(len(launches(json.load(stream))), 1)

    def test_links_to_files_that_are_not_there_yet(self):
        (self.folder / "far").mkdir()
        for name in "s.json", "t.json":
            (self.folder / name).symlink_to(f"far/{name}")
        self.simtlab("run", *SMALL, "--stats=s.json", "--timeline=t.json", *BARE)
        self.assertEqual(sorted(os.listdir(self.folder / "far")), ["s.json", "t.json"])

    def test_an_output_that_is_mounted(self):
        if subprocess.run(["unshare", "-rm", "true"], capture_output=True, check=False).returncode:
            self.skipTest("this user may not mount")
        for name in "outside", "s.json":
            (self.folder / name).write_bytes(OLD)
        script = 'mount --bind outside s.json && exec "$@"'
        command = [SIMTLAB, "run", "--stats=s.json", *SMALL, *BARE]
        self.execute("unshare", "-rm", "sh", "-c", script, "-", *command)
        self.assertEqual(len(json.loads(self.files()["outside"])["kernels"]), 1)

    def test_an_input_is_not_taken_for_an_output(self):
        self.simtlab("run", *SMALL, "--stats=s.json", *BARE)
        (self.folder / "gpu.ini").write_text("base = g80\n")
        (self.folder / "sweep.ini").write_text("format = 1\nprogram = true\n")
        (self.folder / "x").write_bytes(bytes(512))
        before = self.files()
        for command in [
            ["run", "--gpu=gpu.ini", "--stats=gpu.ini", *BARE],
            ["run", "--timeline=x", *BARE[:-1], "--arg=f32[]=@x"],
            ["compare", "--absolute", "--svg=s.json", "s.json"],
            ["sweep", "--csv=sweep.ini", "sweep.ini"],
        ]:
            self.refuses("cannot write", *command)
        self.assertEqual(self.files(), before)

    def test_two_runs_do_not_share_a_recording(self):
        script = "sh", "-c", '"$0"; until [ -e go ]; do sleep 0.01; done; "$0"', TROUBLE
        with self.start(SIMTLAB, "run", *SMALL, "--timeline=t.json", *script) as run:
            try:
                run.stdout.readline()
                self.refuses("another run is writing it", "run", *SMALL, *WRITE_ALL, *BARE)
            finally:
                (self.folder / "go").touch()
            run.communicate()
        self.assertEqual(sorted(self.files()), ["go", "t.json"])
        events = json.loads(self.files()["t.json"])
        self.assertEqual([event.get("cat") for event in events].count("kernel"), 2)


class Sweeps(FaultCase):
    def test_a_sweep_resumes_once_there_is_room(self):
        command = ["sweep", "--jobs=1", *SMALL[:2], "--set=l1.latency=20,30", TROUBLE]
        table = self.folder / "sweep/sweep.csv"

        def results():
            return [
                row.split(",")[:7] + row.split(",")[9:] for row in table.read_text().splitlines()
            ]

        for kind in "full", "once":
            shutil.rmtree(table.parent, ignore_errors=True)
            numbers = self.numbers(kind, 2, *command)
            expected = results()
            for number in numbers:
                shutil.rmtree(table.parent)
                status, _ = self.run_with(kind, number, *command)
                with self.subTest(kind=kind, number=number, said=self.err[-600:]):
                    self.assertIn(status, [1, 125])
                    self.assertIn(NO_ROOM, self.err)
                    self.assertTrue(not table.exists() or len(results()) == len(expected))
                    self.simtlab(*command)
                    self.assertEqual(results(), expected)


class Cache(FaultCase):
    """A plug-in takes the same way through the cache as a .cu file, and compiles far sooner."""

    def setUp(self):
        super().setUp()
        self.command = ["counters", "--plugin", "p.c"]
        (self.folder / "p.c").write_text(
            "#include <simtlab/mechanism.h>\n"
            'SIMTLAB_COUNTER(own, "own.count", "times", "Its own");\n'
        )
        compiler = self.folder / "compiler"
        compiler.write_text('#!/bin/sh\nunset LD_PRELOAD; echo >>log; cc "$@" && eval "$THEN"\n')
        compiler.chmod(0o755)
        self.environment["SIMTLAB_CC"] = str(compiler)
        self.cache = Path(self.environment["XDG_CACHE_HOME"]) / "simtlab"

    def works(self, compilations):
        self.assertIn("own.count", self.simtlab(*self.command))
        self.assertEqual((self.folder / "log").read_text().count("\n"), compilations)
        names = sorted(path.name for path in self.cache.glob("*/*"))
        self.assertEqual(names, ["program", "program.d", "stamp"])

    def test_runs_at_once_compile_once(self):
        for run in [self.start(SIMTLAB, *self.command) for _ in range(4)]:
            self.assertIn("own.count", run.communicate()[0])
        self.works(compilations=1)

    def test_a_home_without_locks_is_passed_over(self):
        spare = Path(f"/tmp/simtlab-cache-{os.geteuid()}")
        before = set(spare.glob("*/program"))
        self.assertEqual(self.run_with("locks", 1 << 30, *self.command)[0], 0, self.err)
        self.assertIn("own.count", self.out)
        (made,) = set(spare.glob("*/program")) - before
        shutil.rmtree(made.parent)

    def test_nothing_half_made_is_used(self):
        tear = 'truncate -s 100 "$XDG_CACHE_HOME"/simtlab/*/new-*; '
        self.environment["THEN"] = tear + "false"
        self.refuses("could not compile p.c", *self.command)
        self.environment["THEN"] = tear + "kill -KILL $PPID"
        self.simtlab(*self.command, status=-signal.SIGKILL)
        del self.environment["THEN"]
        self.assertEqual(self.run_with("full", 1, *self.command)[0], 125)
        self.assertIn(NO_ROOM, self.err)
        self.works(compilations=4)
        os.truncate(next(self.cache.glob("*/program")), 0)  # as a power cut can
        self.works(compilations=5)
