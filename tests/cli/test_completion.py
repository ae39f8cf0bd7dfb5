"""Presses Tab in real shells."""

import contextlib
import os
import pty
import shutil
import subprocess
import unittest

from harness import ROOT, SIMTLAB, Case

COMPLETIONS = ROOT / "packaging/completions"
LINES = {
    "occ": "occupancy",
    "--vers": "--version",
    "run --trace-m": "run --trace-memory",
    "sweep --max-q": "sweep --max-queued",
    "gpus --max-q": "gpus --max-q",
    "run --gpu gtx4": "run --gpu gtx480",
    "run --gpu=gtx4": "run --gpu=gtx480",
    "run --gpu my_": "run --gpu my_gpu.ini",
    "run --set atomic.lat": "run --set atomic.latency=",
    "run --set warp.scheduler=lr": "run --set warp.scheduler=lrr",
    "run --set=warp.scheduler=lr": "run --set=warp.scheduler=lrr",
    "run --quiet ker": "run --quiet kernel.cu",
}


class Completion(Case):
    def check(self, shell, set_up):
        for name in "my_gpu.ini", "kernel.cu":
            (self.folder / name).touch()
        # Ctrl-A goes to the start of the completed line, so that it is recorded and not run.
        typed = "".join(f"simtlab {line}\t\x01echo >>lines \n" for line in LINES)
        path = f"{SIMTLAB.parent}:{os.environ['PATH']}"
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with subprocess.Popen(
            shell,
            cwd=self.folder,
            env={**self.environment, "PATH": path, "TERM": "vt100", "HOME": str(self.folder)},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        ) as process:
            os.close(theirs)
            os.write(ours, f"{set_up}\n{typed}exit\n".encode())
            shown = b""
            with contextlib.suppress(OSError):  # once the shell has gone
                while more := os.read(ours, 4096):
                    shown += more
        self.assertEqual(process.returncode, 0, shown)
        completed = (self.folder / "lines").read_text().splitlines()
        self.assertEqual(completed, [f"simtlab {line}" for line in LINES.values()])

    def test_bash(self):
        self.check(["bash", "--norc", "-i"], f"source '{COMPLETIONS}/simtlab'")

    @unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
    def test_zsh(self):
        set_up = f"bindkey -e; fpath+='{COMPLETIONS}'; autoload compinit; compinit -uD"
        self.check(["zsh", "-fi"], set_up)
