"""simtlab sweep. Most of the programs are shell scripts, which note each start in a log."""

import csv
import json
import os
import pty
import shutil
import signal
import subprocess

from harness import BUILD, SAXPY_PTX, SIMTLAB, Case, is_alive, wait_until

SAXPY = [SAXPY_PTX, "--grid=2", "--block=64", "--arg=128", "--arg=2.0"]
SAXPY += ["--arg=f32[128]", "--arg=f32[128]"]

PLUGIN = """
#include "simtlab/mechanism.h"
#include "knob.h"
SIMTLAB_NUMBER(knob, "mine.knob", "1", 1, 9, "things", HELP);
static unsigned pick(void *self, SimtlabSlots ready) { (void)self; return simtlab_first(ready); }
SIMTLAB_MECHANISM(mine, .seam = "warp.scheduler", .name = "mine", .summary = "Lowest first",
                  .scheduler.pick = pick);
"""


class SweepCase(Case):
    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def script(self, body="", name="job"):
        self.write(name, f'#!/bin/sh\necho "$1" >> log\n{body}\n').chmod(0o755)

    def started(self):
        """The first argument of each script started since the last call."""
        log = self.folder / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def rows(self, name="sweep/sweep.csv"):
        with (self.folder / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def column(self, key):
        return [row[key] for row in self.rows()]

    def sweep(self, *arguments, status=0):
        self.simtlab("sweep", "--jobs=1", *arguments, status=status)


class Runs(SweepCase):
    def test_each_combination_gives_what_run_gives(self):
        axes = ["--gpu=gtx480,v100", "--set=l1.size=16KiB,0x8000", "--set=warp.scheduler=LRR,gto"]
        self.sweep("--jobs=3", *axes, *SAXPY)
        rows = self.rows()
        self.assertEqual(
            [(row["gpu"], row["l1.size"], row["warp.scheduler"]) for row in rows],
            [
                (gpu, size, scheduler)
                for gpu in ("gtx480", "v100")
                for size in ("16384", "32768")
                for scheduler in ("lrr", "gto")
            ],
        )
        alone = self.simulate(
            "--gpu=gtx480", "--set=l1.size=32KiB", "--set=warp.scheduler=lrr", *SAXPY
        )
        kept = json.loads((self.folder / "sweep" / rows[2]["run"] / "stats.json").read_text())
        self.assertEqual(kept["config"], alone["config"])
        self.assertEqual({name: float(rows[2][name]) for name in alone["total"]}, alone["total"])
        self.assertEqual(rows[2]["global.store_sectors"], "16")  # 128 floats

        report = json.loads(self.simtlab("compare", "sweep", "--baseline=lrr", "--json"))
        self.assertEqual(report["series"][7]["baseline"], "v100 l1.size=32KiB warp.scheduler=lrr")

    def test_a_run_has_one_thread_unless_told(self):
        self.script('echo "$SIMTLAB_THREADS" >> threads')
        self.sweep("./job")
        self.sweep("--threads=3", "--out=other", "./job")
        self.assertEqual((self.folder / "threads").read_text(), "1\n3\n")

    def test_the_list_of_kernels_to_time_is_one_value(self):
        for choice, is_timed in ("7,saxpy", True), ("7,8", False):
            self.sweep(f"--time-kernels={choice}", *SAXPY)
            (row,) = self.rows()
            kept = json.loads((self.folder / "sweep" / row["run"] / "stats.json").read_text())
            self.assertEqual(kept["config"]["sim.timed_kernels"], choice)
            self.assertEqual("cycles" in kept["kernels"][0]["counters"], is_timed)

    def test_file_with_variants_and_paths_of_its_own(self):
        self.script('echo "$2" > "$3"', "plans/job")
        self.write("plans/small.ini", "base = gtx480\n[l1]\nways = 2\n")
        self.write(
            "plans/plan.ini",
            "format = 1\ngpu =\u00a0small.ini ; beside this file\nout = kept\n"
            "[programs]\nmine = ./job {n} 'a ; b#c' {out}/note # a comment\n"
            f"[vary]\nn = 7, {'8' * 300}\n[set]\nl1.pending = 8\n"
            "[variants]\nbase =\nboth = l1.ways = 4, 8  l1.pending=16\n",
        )
        self.sweep("plans/plan.ini", "--vary", "n=5")
        rows = self.rows("plans/kept/sweep.csv")
        self.assertEqual(
            [[row[k] for k in ("gpu", "variant", "l1.ways", "l1.pending", "n")] for row in rows],
            [
                ["small", "base", "2", "8", "5"],
                ["small", "both", "4", "16", "5"],
                ["small", "both", "8", "16", "5"],
            ],
        )
        note = self.folder / "plans/kept" / rows[0]["run"] / "note"
        self.assertEqual(note.read_text(), "a ; b#c\n")
        self.assertEqual((self.folder / "plans/log").read_text(), "5\n5\n5\n")

    def test_bad_input_is_refused_before_anything_runs(self):
        self.script()
        for message, *flags in [
            ("did you mean 'l1.size'", "--set=l1.sise=1"),
            ("did you mean 'gto'", "--set=warp.scheduler=lrr,gtoo"),
            ("did you mean 'gto'", "--variant=a:", "--variant=b: warp.scheduler=gtoo"),
            ("lists 16KiB twice", "--set=l1.size=16KiB,16384"),
            ("given twice", "--set=l1.ways=2", "--set=l1.ways=4"),
            ("empty value", "--set=l1.ways=2,"),
            ("without them", "--set=core.threads=1,024"),
            ("did you mean 'v100'", "--gpu=g80,v10"),
            ("cannot run ./absent", "--program=./job 1", "--program=./absent"),
            ("never closed", "--program=./job 'a"),
            ("two programs", "--program=./job"),
            ("no program has {n}", "--vary=n=1,2"),
            ("timeout", "--timeout=nan"),
            ("jobs must be", "--jobs=0"),
            ("did you mean '--retry'", "--retri"),
            ("cannot create", "--out=job/results"),
        ]:
            with self.subTest(message):
                self.refuses(message, "sweep", *flags, "./job")
        for message, text in [
            ("not a sweep file", "program = ./job\n"),
            ("reads format 1, not 2", "format = 2\n"),
            ("plan.ini:2: unknown key 'timout'", "format = 1\ntimout = 3\n"),
            ("goes under [set]", "format = 1\nl1.ways = 2\n"),
            ("plan.ini:3: unknown section", "format = 1\n[l1]\nways = 2\n"),
            ("plan.ini:4: l1.ways", "format = 1\nprogram = ./job\n[set]\nl1.ways = 2, x\n"),
        ]:
            with self.subTest(message):
                self.refuses(message, "sweep", self.write("plan.ini", text))
        self.assertEqual(self.started(), [])
        self.assertFalse((self.folder / "sweep").exists())

    def test_failures_are_rows(self):
        self.script("case $1 in fail) exit 3;; crash) kill -SEGV $$;; kill) kill -9 $$;; esac")
        flags = ["--gpu=gtx480", "--set=l1.size=16KiB,1000", "--vary=how=fail,crash,kill,fine"]
        self.sweep(*flags, "./job", "{how}", status=1)
        outcomes = ["failed", "crashed", "killed", "ok"] + 4 * ["impossible"]
        self.assertEqual(self.column("status"), outcomes)
        self.assertEqual(self.column("cycles"), ["", "", "", "0"] + 4 * [""])
        self.assertEqual(self.column("message")[0], "exit status 3")
        self.assertIn("l1.size = 1000", self.column("message")[4])
        self.assertEqual(self.started(), ["fail", "crash", "kill", "fine"])
        self.sweep(*flags, "./job", "{how}", status=1)
        self.assertEqual(self.started(), ["kill"])
        self.sweep(*flags, "--retry", "./job", "{how}", status=1)
        self.assertEqual(self.started(), ["fail", "crash", "kill"])

    def test_timeout_holds_until_there_is_more_time(self):
        self.script("test -e quick || sleep 600")
        self.sweep("--timeout=0.2", "./job", status=1)
        self.assertEqual(self.column("status"), ["timeout"])
        self.write("quick", "")
        self.sweep("--timeout=0.1", "./job", status=1)
        self.sweep("--timeout=600", "./job")

    def test_cycle_limit_and_functional_runs(self):
        self.sweep("--max-cycles=100", *SAXPY)
        self.assertEqual((self.column("status"), self.column("cycles")), (["stopped"], ["100"]))
        self.sweep("--functional", *SAXPY)
        self.assertEqual((self.column("status"), self.column("cycles")), (["ok"], [""]))

    def test_a_variants_value_may_hold_an_equals_sign(self):
        variant = "slow: clock.schedule=0:core=50 9:memory=50 core.count=1"
        self.sweep("--variant=usual: core.count=1", f"--variant={variant}", *SAXPY)
        usual, slow = map(int, self.column("time_ns"))
        self.assertAlmostEqual(slow / usual, 2, delta=0.01)

    def test_its_own_table_is_no_input(self):
        self.write("data/job", "#!/bin/sh\necho run >> log\n").chmod(0o755)
        for started in ["run"], []:
            self.sweep("--csv=data/table.csv", "data/job", "data")
            self.assertEqual(self.started(), started)

    def test_text_stays_text(self):
        self.script()
        guarded = ["=1+1", "@SUM(A1)", "-x", "+1", "007", "1e5", "3/4", "Mar-1", "TRUE", "'a"]
        guarded += ["1234567890123456789"]
        plain = ["12", "-0.5", 'say "a";b', "marker", "é"]
        self.sweep(f"--vary=v={','.join(guarded + plain)}", "--program==a,b: ./job {v}")
        self.assertEqual(self.column("v"), [f"'{text}" for text in guarded] + plain)
        self.assertEqual(self.column("program")[0], "'=a,b")
        self.assertEqual(self.started(), guarded + plain)

    def test_progress_only_on_a_terminal(self):
        self.script()
        ours, theirs = pty.openpty()
        command = [SIMTLAB, "sweep", "./job"]
        subprocess.run(command, cwd=self.folder, env=self.environment, stderr=theirs, check=True)
        self.assertIn(b"0 of 1 runs done", os.read(ours, 4096))
        os.close(ours)
        os.close(theirs)
        self.sweep("./job", "again")
        self.assertNotIn("runs done", self.err)


class Resuming(SweepCase):
    COMMAND = ("--vary=n=1,2,3", "./job", "{n}")

    def interrupt(self, number):
        """Signals the sweep's process group, while the second run's own child is running."""
        self.script("if [ $1 = 2 -a ! -e pid ]; then sleep 600 & echo $! > p; mv p pid; wait; fi")
        process = subprocess.Popen(
            [SIMTLAB, "sweep", "--jobs=1", *self.COMMAND],
            cwd=self.folder,
            env=self.environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        wait_until((self.folder / "pid").exists)
        os.killpg(process.pid, number)
        self.assertEqual(process.wait(), -number)
        wait_until(lambda: not is_alive(int((self.folder / "pid").read_text())))
        self.assertEqual(self.started(), ["1", "2"])

    def resume(self):
        self.sweep(*self.COMMAND)
        self.assertEqual(self.started(), ["2", "3"])
        self.assertEqual(self.column("status"), 3 * ["ok"])

    def test_after_sigkill(self):
        self.interrupt(signal.SIGKILL)
        self.resume()

    def test_after_ctrl_c(self):
        self.interrupt(signal.SIGINT)
        self.assertEqual(self.column("status"), ["ok", "pending", "pending"])
        self.resume()

    def test_damaged_results_are_redone(self):
        self.script()
        self.sweep(*self.COMMAND)
        self.started()
        runs = self.column("run")
        self.write(f"sweep/{runs[1]}/stats.json", '{"format": 1, "to')
        self.write(f"sweep/{runs[2]}/outcome.json", "")
        listed = self.simtlab("sweep", "--list", *self.COMMAND).splitlines()
        self.assertEqual([line.split()[1] for line in listed], ["ok", "pending", "pending"])
        self.resume()

    def test_two_sweeps_share_a_folder(self):
        self.script("sleep 0.1")
        both = [self.start(SIMTLAB, "sweep", "--jobs=2", *self.COMMAND) for _ in range(2)]
        for process in both:
            process.communicate()
            self.assertEqual(process.returncode, 0)
        self.assertEqual(sorted(self.started()), ["1", "2", "3"])
        self.assertEqual(self.column("status"), 3 * ["ok"])

    def test_any_change_of_contents_reruns_and_nothing_else_does(self):
        prefix = self.folder / "copy"
        for part in ("bin", "lib", "share"):
            shutil.copytree(BUILD / part, prefix / part, symlinks=True)
        self.script()
        data = ["named", "after_equals", "folder/inner", "declared"]
        for name in data:
            self.write(name, "1")
        self.write("base.ini", "base = gtx480\n")
        self.write("gpu.ini", "base = base.ini\n")

        def reruns():
            flags = ["--gpu=gpu.ini", "--input=declared"]
            command = ["./job", "named", "--in=after_equals", "folder"]
            self.execute(prefix / "bin/simtlab", "sweep", *flags, *command)
            return bool(self.started())

        self.assertTrue(reruns())
        own = ["copy/bin/simtlab", "copy/lib/simtlab/libcuda.so.1"]
        own += ["copy/lib/simtlab/libsimtlab_private.so"]
        for name in [*data, "job", *own, "base.ini"]:
            with (self.folder / name).open("a") as file:
                print("[l1]\nways = 2" if name == "base.ini" else "# more", file=file)
            self.assertTrue(reruns(), name)
        for name in data:
            self.write(name, (self.folder / name).read_text())
        self.write("gpu.ini", "base = base.ini ; the same\n")
        self.assertFalse(reruns())

    def test_input_that_changes_meanwhile_is_not_trusted(self):
        self.script("test -e leave || echo 2 > data")
        self.write("data", "1")
        self.sweep("./job", "data", status=1)
        self.assertEqual(self.column("status"), ["stale"])
        self.write("data", "1")
        self.write("leave", "")
        self.sweep("./job", "data")
        self.assertEqual(self.started(), ["data", "data"])

    def test_source_is_known_by_its_includes(self):
        self.write("main.cu", '#include "answer.h"\nint main() { return ANSWER; }\n')
        self.write("broken.cu", "#error no\n")
        self.write("answer.h", "#define ANSWER 0\n")
        self.sweep("--program=broken.cu", "main.cu", status=1)
        self.assertEqual(self.column("status"), ["failed", "ok"])
        self.sweep("main.cu")
        self.assertIn("0 started now", self.err)
        self.write("answer.h", "#define ANSWER 4\n")
        self.sweep("main.cu", status=1)
        self.assertEqual(self.column("message"), ["exit status 4"])

    def test_plugin_brings_its_keys_and_is_an_input(self):
        self.write("mine.c", PLUGIN)
        self.write("knob.h", '#define HELP "A knob"\n')
        flags = ["--plugin=mine.c", "--set=warp.scheduler=mine", "--set=mine.knob=2,3", *SAXPY]
        for help_text, started in [("A knob", 2), ("A knob", 0), ("Another", 2)]:
            self.write("knob.h", f'#define HELP "{help_text}"\n')
            self.sweep(*flags)
            self.assertIn(f"{started} started now", self.err)
        self.assertEqual(self.column("mine.knob"), ["2", "3"])
