"""Runs simtlab as a user would, in an empty folder with a compile cache of its own."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
SIMTLAB = BUILD / "bin/simtlab"
NVCC = os.environ["NVCC"]
HOST_FLAGS = os.environ["HOST_FLAGS"]
SAXPY_PTX = ROOT / "examples/saxpy.ptx"
BARE = [SAXPY_PTX, "--grid=2", "--block=64", "--arg=128", "--arg=2"]
BARE += ["--arg=f32[128]=1", "--arg=f32[128]=1"]
FOR_GCN = {"divergence.model=exec-mask", "issue.dependencies=waitcnt"}


def program(name):
    return BUILD / "tests/programs" / name


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name) / "a földer"
        self.folder.mkdir()
        self.stats_path = Path(scratch.name) / "stats.json"
        self.environment = {**os.environ, "XDG_CACHE_HOME": scratch.name}
        self.temporary = Path(scratch.name) / "tmp"
        self.temporary.mkdir()
        self.environment["TMPDIR"] = str(self.temporary)
        if HOST_FLAGS:
            # The CUDA programs themselves leave memory for the system to take back. Noting where
            # each allocation was made would add a tenth to a short run.
            options = "detect_leaks=0:handle_sigill=1:malloc_context_size=0"
            self.environment["ASAN_OPTIONS"] = options
            self.environment["NVCC_APPEND_FLAGS"] = HOST_FLAGS

    def start(self, *command):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def execute(self, *command, status=0):
        process = self.start(*command)
        self.out, self.err = process.communicate()
        self.assertEqual(process.returncode, status, f"{command}\n{self.out}{self.err}")
        return self.out

    def simtlab(self, *arguments, status=0):
        return self.execute(SIMTLAB, *arguments, status=status)

    def stats(self):
        return json.loads(self.stats_path.read_text())

    def simulate(self, *arguments, status=0):
        self.stats_path.unlink(missing_ok=True)
        self.simtlab("run", "--stats", self.stats_path, *arguments, status=status)
        return self.stats()

    def passes(self, *arguments):
        stats = self.simulate("--set", "sim.check=true", *arguments)
        self.assertEqual(self.out, "ok\n")
        return stats

    def policies_for_ptx(self):
        listed = json.loads(self.simtlab("policies", "--json"))
        return [each for each in listed if f"{each['key']}={each['name']}" not in FOR_GCN]

    def refuses(self, message, *arguments):
        self.simtlab(*arguments, status=125)
        self.assertIn(message, self.err)
