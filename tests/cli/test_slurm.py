"""simtlab sweep on a real Slurm. Each test's jobs have its name."""

import csv
import os
import pty
import signal
import subprocess

from harness import SIMTLAB
from slurm import LARGEST_ARRAY, Slurm
from test_sweep import PLUGIN, SAXPY, SweepCase

# It notes its job's number and waits, if there is a file that tells it to. When told to end, it
# claims success.
STALL = """
if [ -e stall$1 ]; then
    trap 'exit 0' TERM
    echo ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID > new$1
    mv new$1 stalled$1
    while [ -e stall$1 ]; do sleep 0.05; done
fi
"""


class OnSlurm(SweepCase):
    @classmethod
    def setUpClass(cls):
        cls.slurm = Slurm(cls.addClassCleanup)

    def setUp(self):
        super().setUp()
        inherited = {key for key in os.environ if key not in self.slurm.environment}
        self.environment = {k: v for k, v in self.environment.items() if k not in inherited}
        self.environment["SLURM_CONF"] = self.slurm.environment["SLURM_CONF"]
        self.name = self._testMethodName
        self.named = f"--sbatch=--job-name={self.name}"

    def submit(self, *arguments, status=0):
        self.simtlab("sweep", self.named, *arguments, status=status)

    def start_sweep(self, *arguments, stderr=subprocess.PIPE):
        process = subprocess.Popen(
            [SIMTLAB, "sweep", self.named, *arguments],
            cwd=self.folder,
            env=self.environment,
            stderr=stderr,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.addCleanup(process.kill)
        return process

    def jobs(self, *arguments):
        return self.slurm.jobs(self.name, *arguments)

    def release(self):
        self.slurm.ask("scontrol", "release", ",".join(set(self.jobs("%F"))))

    def stalled(self, number):
        """The job that has this run."""
        path = self.folder / f"stalled{number}"
        self.slurm.wait_until(path.exists)
        return path.read_text().strip()

    def table_without_host_time(self, folder):
        with (self.folder / folder / "sweep.csv").open(newline="") as file:
            lines = file.read().split("\n")
        seconds = lines[0].split(",").index("seconds")
        times = [row[seconds] for row in csv.reader(lines[:-1])]
        return [line.replace(f",{time},", ",,", 1) for line, time in zip(lines, times)]

    def test_the_table_is_the_local_sweeps(self):
        self.write("mine.c", PLUGIN)
        self.write("knob.h", '#define HELP "A knob"\n')
        self.write("main.cu", "__global__ void k() {}\nint main() { k<<<2, 64>>>(); }\n")
        self.script("exit 3")
        self.write(
            "plan.ini",
            "format = 1\nslurm = true\npartition = short\ntime = 9\nmem = 100M\nthreads = 2\n"
            "sbatch = --comment='two words' --hold\ngpu = gtx480\nplugin = mine.c\n"
            f"[programs]\nptx = {' '.join(map(str, SAXPY))}\nsource = main.cu\nfails = ./job\n"
            "[set]\nwarp.scheduler = mine, gto\n[variants]\nfine =\nbad = l1.size=1000\n",
        )
        self.sweep("plan.ini", "--local", "--threads=1", "--out=local", status=1)
        self.submit("plan.ini", "--no-wait", "--time=5", "--account=lab", status=1)
        self.assertEqual(self.jobs("%P %l %m %a %c %k"), 6 * ["short 5:00 100M lab 2 two words"])
        self.assertEqual(len(set(self.jobs("%F"))), -(-6 // LARGEST_ARRAY))

        # The nodes see neither this machine's cache nor its temporary files, and compile nothing.
        cache = self.stats_path.parent / "simtlab"
        cache.rename(self.folder / "hidden")
        (self.folder / "main.cu").rename(self.folder / "away.cu")
        self.release()
        self.slurm.wait_until(lambda: not self.jobs())
        self.assertFalse(cache.exists())
        (self.folder / "hidden").rename(cache)
        (self.folder / "away.cu").rename(self.folder / "main.cu")

        self.submit("plan.ini", "--collect", status=1)
        self.assertEqual(self.column("status")[::4], ["ok", "ok", "failed"])
        self.assertEqual(
            self.table_without_host_time("sweep"), self.table_without_host_time("local")
        )
        self.assertEqual(os.listdir(self.folder / "sweep/slurm"), ["lock"])
        collected = (self.folder / "sweep/sweep.csv").read_bytes()
        self.sweep("plan.ini", "--local", status=1)
        self.assertIn("0 started now", self.err)
        self.assertEqual((self.folder / "sweep/sweep.csv").read_bytes(), collected)

    def test_killed_jobs_are_named_and_only_they_are_done_again(self):
        self.script(STALL)
        command = "--vary=n=1,2,3,4", "./job", "{n}"
        for number in 2, 3:
            self.write(f"stall{number}", "")
        process = self.start_sweep(*command)
        cancelled = self.stalled(2)
        lost = self.stalled(3)
        self.slurm.ask("scancel", cancelled)
        self.slurm.ask("scancel", "--batch", "--signal=KILL", lost)
        errors = process.communicate()[1]
        self.assertEqual(process.returncode, 1, errors)
        self.assertIn(f"n=2: killed: Slurm's job {cancelled} was cancelled", errors)
        self.assertIn(f"n=3: killed: Slurm's job {lost} ", errors)
        self.assertEqual(self.column("status"), ["ok", "killed", "killed", "ok"])
        self.assertEqual(self.column("cycles"), ["0", "", "", "0"])
        self.assertEqual(sorted(self.started()), ["1", "2", "3", "4"])

        for number in 2, 3:
            (self.folder / f"stall{number}").unlink()
        self.submit(*command)
        self.assertEqual(sorted(self.started()), ["2", "3"])
        self.assertEqual(self.column("status"), 4 * ["ok"])

    def test_nothing_queued_is_submitted_twice(self):
        self.script()
        self.environment["SQUEUE_PARTITION"] = "short"  # which would hide them
        held = "--sbatch=--hold", "--no-wait"
        both = [self.start_sweep(*held, "--vary=n=1,2", "./job", "{n}") for _ in range(2)]
        for process in both:
            errors = process.communicate()[1]
            self.assertEqual(process.returncode, 0, errors)
        self.assertEqual(len(self.jobs()), 2)
        command = "--vary=n=1,2,3", "./job", "{n}"
        self.submit(*held, *command)
        self.assertEqual(len(self.jobs()), 3)
        self.assertEqual(self.column("status"), 3 * ["pending"])

        self.slurm.ask("scancel", self.jobs()[0])
        self.submit("--list", *command)
        listed = [line.split()[1] for line in self.out.splitlines()]
        self.assertEqual(listed, ["pending", "queued", "queued"])
        process = self.start_sweep(*command)
        self.assertIn("n=1: killed: ", process.stderr.readline())
        self.assertIn("submitted 1 run ", process.stderr.readline())
        self.assertIn("JobHeld", process.stderr.readline())
        self.release()
        process.communicate()
        self.assertEqual(process.returncode, 0)
        self.assertEqual(sorted(self.started()), ["1", "2", "3"])

    def test_the_throttle_spans_arrays_and_jobs_outlive_the_command(self):
        self.script(STALL)
        self.write("stall1", "")
        command = "--jobs=1", "--vary=n=1,2,3,4,5,6", "./job", "{n}"
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        process = self.start_sweep(*command, stderr=theirs)
        self.stalled(1)
        shown = b""
        while b"0 of 6 runs done, 1 running, 5 queued" not in shown:
            shown += os.read(ours, 4096)
        reasons = 2 * ["Dependency"] + 3 * ["JobArrayTaskLimit"]
        self.slurm.wait_until(lambda: sorted(self.jobs("%r", "pending")) == reasons)
        submitted = self.jobs()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual(self.jobs(), submitted)
        self.assertEqual(self.column("status"), 6 * ["pending"])

        self.submit("--no-wait", *command)
        self.assertIn("0 started now", self.err)
        self.assertIn("Slurm still has 6", self.err)
        self.assertEqual(self.jobs(), submitted)
        self.submit("--cancel", *command)
        self.assertEqual(self.jobs(), [])
        self.assertEqual(self.column("status"), 6 * ["pending"])
        self.assertEqual(self.started(), ["1"])

    def test_a_limit_on_the_queue(self):
        self.script("squeue -h --array -t pending,running | wc -l >> lengths")
        command = "--max-queued=2", "--vary=n=1,2,3", "./job", "{n}"
        self.submit("--no-wait", *command, status=1)
        self.assertIn("with 1 to do", self.err)
        self.submit(*command)
        self.assertEqual(sorted(self.started()), ["1", "2", "3"])
        self.assertLessEqual(set((self.folder / "lengths").read_text().split()), {"1", "2"})

    def test_refusals(self):
        self.script()
        for message, *flags in [
            ("Invalid partition name", "--partition=absent"),
            ("Invalid --time", "--time=soon"),
            ("unrecognized option", "--sbatch=--no-such"),
            ("cannot pass --array", "--sbatch=--qos=a -a 1-3"),
            ("start with a dash", "--sbatch=short"),
            ("choose another --out", "--out=50%j"),
            ("cannot go with --local", "--local", "--no-wait"),
        ]:
            with self.subTest(message):
                self.refuses(message, "sweep", self.named, *flags, "./job")
        self.refuses("true or false", "sweep", self.write("a.ini", "format = 1\nslurm = maybe\n"))
        self.submit("--collect", "./job", status=1)
        self.assertEqual(self.column("status"), ["pending"])
        self.assertEqual(os.listdir(self.folder / "sweep/slurm"), ["lock"])

        # With no controller to ask, it cannot be known what is queued.
        self.environment["SLURM_CONF"] = str(self.write("slurm.conf", "NoSuchKey=1\n"))
        self.refuses("cannot reach Slurm", "sweep", "--slurm", "./job")
        self.environment["PATH"] = str(self.folder)
        self.refuses("cannot find sbatch", "sweep", "--slurm", "./job")
        self.assertEqual((self.jobs("%i", "all"), self.started()), ([], []))
