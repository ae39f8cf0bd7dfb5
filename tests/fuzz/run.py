"""Runs libFuzzer on each target, from its seeds and whatever earlier runs found. `make fuzz`."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds

# Past these, an input counts as a hang or as a huge allocation.
LIMITS = ["-timeout=60", "-malloc_limit_mb=300", "-rss_limit_mb=3000", "-max_len=16384"]


def fuzz(target, options):
    """True if it found no fault. Works in the current folder."""
    fuzzer = options.build / "tests/fuzzer"
    corpus = options.build / "corpus" / target
    if not corpus.exists():
        seeds.write(target, corpus, fuzzer, options.nvcc, thorough=True)
    Path("words").write_text("".join(f'"{word}"\n' for word in seeds.words(target) or ["\\x00"]))
    command = [fuzzer, corpus, *LIMITS, f"-max_total_time={options.seconds}", "-dict=words"]
    command += ["-close_fd_mask=3", "-print_final_stats=1", "-entropic_scale_per_exec_time=1"]
    command += [f"-artifact_prefix={options.build}/{target}-"]
    asan = "handle_sigill=1:malloc_context_size=0:quarantine_size_mb=32"
    environment = {"ASAN_OPTIONS": asan, **os.environ, "FUZZ_TARGET": target}
    log = options.build / f"{target}.log"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with log.open("w") as output:
        status = subprocess.call(command, env=environment, stderr=output)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    outcome = f"a fault; see {log}" if status else "no fault"
    print(f"{target}: {runs[-1] if runs else 0} inputs in {seconds:.0f} s of CPU, {outcome}")
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(seeds.TARGETS)}; or all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--nvcc", default="nvcc")
    options = parser.parse_intermixed_args()
    for target in set(options.targets) - set(seeds.TARGETS):
        parser.error(f"there is no target {target}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        clean = [fuzz(target, options) for target in options.targets or seeds.TARGETS]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
