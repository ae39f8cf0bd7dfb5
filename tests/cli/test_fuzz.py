"""A short, seeded run of each fuzz target, which is the same every time. `make fuzz` goes on."""

import os
import subprocess
import sys

from harness import BUILD, NVCC, ROOT, Case

sys.path.append(str(ROOT / "tests/fuzz"))
import seeds

FUZZER = BUILD / "tests/fuzzer"
RUNS = {"ptx": 1000, "fatbin": 400, "gcn": 400, "trace": 200, "config": 150, "saved": 400}
RUNS |= {"champsim": 100, "opencl": 300}


class Fuzzing(Case):
    def accepted(self, target, runs):
        files = sorted((self.folder / target).iterdir())
        environment = {**self.environment, "FUZZ_TARGET": target}
        result = subprocess.run([FUZZER, str(runs), *files], env=environment, capture_output=True)
        latest = (self.folder / "latest-input").read_bytes()
        self.assertEqual(result.returncode, 0, f"{latest!r}\n{result.stderr[-3000:]!r}")
        return int(result.stdout.split()[-2])

    def test_damaged_inputs_are_refused_or_used(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        for target in seeds.TARGETS:
            with self.subTest(target):
                if target == "gcn" and not seeds.can_compile_gcn():
                    self.skipTest("clang or libclc is not installed")
                seeds.write(target, self.folder / target, FUZZER, NVCC, thorough=False)
                # With none, or all, the target would not be reaching its parser.
                self.assertIn(self.accepted(target, RUNS[target]), range(1, RUNS[target]))
