"""Runs the commands that the manual shows, a page at a time, and follows its links."""

import io
import os
import re
import shutil
import tarfile

from harness import BUILD, NVCC, ROOT, Case, program
from test_cpus import WALK
from test_gpgpusim import CONFIG
from test_replay import ADD
from traces import trace_text

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]

# Commands that cannot run here, by how they start or by something that they name.
NOT_RUN = {
    r"^make (demo|test)": "they are what runs this",
    r"^make (validate|bench|fuzz|coverage)": "they take many minutes",
    r"^sudo |^pip |get-cuda": "they change the machine",
    r"triton|pyopencl|clpeak": "they need large packages of other people's",
    r"PREFIX|/usr/share/simtlab|simtlab-\d": "they need an installed copy, as in test_install.py",
    r"--slurm": "it needs a cluster, as in test_slurm.py",
    r"--record": "it needs a real GPU",
    r"^cc program.c|mechanism.c ": "test_install.py builds these",
}
FAILS_ON_PURPOSE = r"--check .*(average_race|02_barrier)"
NEEDS_OPENCL = r"opencl_program|\.cl\b"


def commands_in(page):
    """Each line of an sh block, and each line after a prompt."""
    for kind, block in re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.S | re.M):
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("$ ") or (kind == "sh" and line.strip()):
                yield line.removeprefix("$ ").strip()


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


class Docs(Case):
    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def furnish(self):
        """The checkout's folders, and a stand-in for each file that a reader would bring."""
        for name in "bench", "examples", "studies", "tests", "validate":
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "kernel.cu").symlink_to(ROOT / "examples/saxpy.cu")
        (self.folder / "program").symlink_to(program("saxpy"))
        self.write("Makefile", "all:\n\tnvcc --version\n")
        self.write("opencl_program", f"#!/bin/sh\nexec '{program('opencl_benchmarks')}' saxpy\n")
        (self.folder / "opencl_program").chmod(0o755)
        shutil.copy(ROOT / "examples/plugins/burst.c", self.folder / "mine.c")
        self.write("tables.c", "int table[4];\n")
        self.write("configs/SM7_QV100/gpgpusim.config", CONFIG.format(clusters=2))
        self.write("mcf.champsimtrace.xz", WALK)
        self.write("traces/kernelslist.g", "kernel-1.traceg\n")
        self.write("traces/kernel-1.traceg", trace_text([[ADD]]))
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:xz") as tar:
            tar.add(self.folder / "traces", "traces")
        self.write("bfs.tar.xz", archive.getvalue())
        for name in "stats", "before", "after":
            self.simtlab("run", f"--stats={name}.json", program("saxpy"), 0.01)

        # Compiling takes most of the time, so its results are kept between runs.
        self.environment["XDG_CACHE_HOME"] = str(BUILD / "tests/docs_cache")
        folders = BUILD / "bin", os.path.dirname(NVCC), os.environ["PATH"]
        self.environment["PATH"] = ":".join(map(str, folders))
        self.environment["PKG_CONFIG_PATH"] = str(self.folder)
        self.write(
            "simtlab.pc",
            "Name: simtlab\nDescription: the build\nVersion: 0\nCflags: -Ibuild/include\n"
            "Libs: -Lbuild/lib -lsimtlab -Wl,-rpath,build/lib\n",
        )

    def test_commands(self):
        self.furnish()
        excuses = set()
        for page in PAGES:
            for command in commands_in(page):
                matched = {pattern for pattern in NOT_RUN if re.search(pattern, command)}
                excuses |= matched
                if matched:
                    continue
                with self.subTest(page=page.name, command=command):
                    if re.search(NEEDS_OPENCL, command) and not program("opencl_tests").exists():
                        self.skipTest("this build has no OpenCL")
                    status = 1 if re.search(FAILS_ON_PURPOSE, command) else 0
                    self.execute("bash", "-c", f"exec </dev/null; {command}", status=status)
        self.assertEqual(excuses, set(NOT_RUN), "an excuse is no longer needed")

    def test_links(self):
        for page in [*PAGES, *ROOT.glob("studies/*.md"), *ROOT.glob("examples/course/*.md")]:
            for path, anchor in re.findall(
                r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()
            ):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_in(target))

    def test_the_readme_leads_to_every_page(self):
        readme = (ROOT / "README.md").read_text()
        for page in ROOT.glob("docs/*.md"):
            self.assertIn(f"(docs/{page.name})", readme)
