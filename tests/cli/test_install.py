"""An installed tree, once it has been moved to a path with a space and is run through a link."""

import gzip
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BARE, BUILD, HOST_FLAGS, NVCC, ROOT, Case

HAS_OPENCL = (BUILD / "share/simtlab/opencl/vendors/simtlab.icd").exists()
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(mine C)
find_package(simtlab 0.1 REQUIRED)
add_executable(saxpy "${EXAMPLES}/embed/saxpy.c")
target_link_libraries(saxpy PRIVATE simtlab::simtlab)
add_library(burst MODULE "${EXAMPLES}/plugins/burst.c")
target_link_libraries(burst PRIVATE simtlab::plugin)
"""


def make(target, top):
    """Under the strictest usual umask, and with nothing built again."""
    command = ["make", "--old-file=all", target, f"BUILD={os.path.relpath(BUILD, ROOT)}"]
    command += [f"DESTDIR={top}", "PREFIX=/first/place", f"INSTALLED={top}/list"]
    environment = {**os.environ, "MAKEFLAGS": ""}
    subprocess.run(
        command, cwd=ROOT, env=environment, umask=0o077, check=True, stdout=subprocess.DEVNULL
    )


@unittest.skipIf(HOST_FLAGS, "a sanitized build is not for installing")
class Installed(Case):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        top = Path(scratch.name).resolve()
        make("install", top)
        cls.prefix = (top / "first/place").rename(top / "another pläce")
        cls.examples = cls.prefix / "share/simtlab/examples"
        cls.link = top / "link"
        cls.link.symlink_to(cls.prefix / "bin/simtlab")

    def simtlab(self, *arguments, status=0):
        return self.execute(self.link, *arguments, status=status)

    def test_nothing_refers_to_where_it_was_built(self):
        places = "|".join(re.escape(str(place)) for place in (ROOT, BUILD, "/first/place"))
        pattern = re.compile(rf"(?:{places})/".encode())
        for path in self.prefix.rglob("*"):
            if path.is_symlink():
                self.assertTrue(path.resolve(strict=True).is_relative_to(self.prefix), path)
            elif path.is_file():
                contents = path.read_bytes()
                # A checkout at /src must not be found in "../src/".
                for match in pattern.finditer(contents):
                    self.assertRegex(contents[match.start() - 1 : match.start()], rb"[\w.]", path)

    def test_every_user_can_read_it(self):
        closed = [path for path in self.prefix.rglob("*") if not path.stat().st_mode & 0o004]
        self.assertEqual(closed, [])

    def test_uninstalling_removes_its_files_and_no_others(self):
        make("install", self.folder)
        mine = self.folder / "first/place/share/simtlab/gpus/mine.ini"
        mine.touch()
        make("uninstall", self.folder)
        left = [path for path in self.folder.rglob("*") if path.is_symlink() or path.is_file()]
        self.assertEqual(left, [mine])

    def test_its_programs_have_what_they_include(self):
        sources = [path for path in self.prefix.glob("share/**/*") if path.suffix in (".cu", ".h")]
        self.assertTrue(sources)
        for source in sources:
            for name in re.findall(r'^#include "(.+)"', source.read_text(), re.M):
                places = source.parent / name, self.prefix / "include" / name
                self.assertTrue(any(place.exists() for place in places), f"{source}: {name}")

    def test_the_debs_maintainer_is_its_packager(self):
        (self.folder / "show.cmake").write_text(f"""include("{BUILD}/CPackConfig.cmake")
            include("${{CPACK_PROJECT_CONFIG_FILE}}")
            message("${{CPACK_DEBIAN_PACKAGE_MAINTAINER}}")""")
        for name, address in ("A Packer", "a@example.org"), ("", "A Packer <a@example.org>"):
            self.environment |= {"DEBFULLNAME": name, "DEBEMAIL": address}
            self.execute("cmake", "-P", "show.cmake")
            self.assertEqual(self.err, "A Packer <a@example.org>\n")

    def test_it_looks_for_nvcc_afresh(self):
        (self.folder / "bin").mkdir()
        (self.folder / "bin/nvcc").write_text("#!/bin/sh\necho release 12.9\n")
        (self.folder / "bin/nvcc").chmod(0o755)
        self.environment.pop("SIMTLAB_NVCC", None)
        self.environment |= {"CUDA_HOME": str(self.folder), "XDG_DATA_HOME": str(self.folder)}
        self.assertIn(f"{self.folder}/bin/nvcc, CUDA 12", self.simtlab("doctor"))
        own = self.folder / "simtlab/cuda/nvidia/cu13/bin"
        own.mkdir(parents=True)
        (own / "nvcc").symlink_to(self.folder / "bin/nvcc")
        self.assertIn(f"{own}/nvcc", self.simtlab("doctor"))

    def test_it_hides_no_real_driver(self):
        found = sorted(path.name for path in (self.prefix / "lib").glob("*.so*"))
        self.assertEqual(found, ["libsimtlab.so", "libsimtlab.so.1"])
        top = sorted(path.name for path in self.prefix.iterdir())
        self.assertEqual(top, ["bin", "include", "lib", "libexec", "share"])

    def test_the_libraries_find_each_other(self):
        libraries = self.execute("ldd", self.prefix / "lib/simtlab/libcudart.so.13")
        for name in "libcuda.so.1", "libsimtlab_private.so":
            self.assertIn(f"{name} => {self.prefix}/lib/", libraries)

    def test_cuda_with_a_plug_in(self):
        self.environment["SIMTLAB_NVCC"] = NVCC
        plugins = self.examples / "plugins"
        stats = self.simulate(
            "--functional", "--plugin", plugins / "hamming.c", plugins / "hamming.cu"
        )
        self.assertEqual(len(stats["kernels"]), 2)

    @unittest.skipUnless(HAS_OPENCL, "simtlab was built without OpenCL")
    def test_opencl(self):
        saxpy = [self.examples / "saxpy.cl", *BARE[1:], "--print=3"]
        self.assertEqual(self.simtlab("run", "--functional", *saxpy).split(), ["3"] * 128)

    def check_embedding(self):
        self.assertIn("v100: y is 7 after", self.execute("./saxpy", self.examples / "saxpy.ptx"))

    def test_pkg_config_builds_a_program(self):
        self.environment["PKG_CONFIG_PATH"] = str(self.prefix / "lib/pkgconfig")
        # The flags are escaped for a shell to read, as it would in a Makefile.
        command = 'eval cc \'"$0"\' -o saxpy "$(pkg-config --cflags --libs simtlab)"'
        self.execute("sh", "-c", command, self.examples / "embed/saxpy.c")
        self.check_embedding()

    def test_cmake_builds_a_program_and_a_plug_in(self):
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        paths = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DEXAMPLES={self.examples}"]
        self.execute("cmake", "-GNinja", *paths, ".")
        self.execute("ninja")
        self.check_embedding()
        self.assertIn("=burst", self.simtlab("policies", "--plugin", "libburst.so"))

    def test_a_report(self):
        self.simtlab("run", "--report", "page.html", *BARE)
        self.assertIn("saxpy", (self.folder / "page.html").read_text())

    def test_the_man_page_has_every_command_and_option(self):
        packed = (self.prefix / "share/man/man1/simtlab.1.gz").read_bytes()
        page = gzip.decompress(packed).decode().replace("\\-", "-")
        self.assertIn(self.simtlab("--version").strip(), page)
        sections = dict(re.findall(r"^\.SS (\S+)\n(.*?)(?=^\.S[SH])", page, re.M | re.S))
        self.assertEqual(list(sections), re.findall(r"^  (\S+)", self.simtlab("--help"), re.M))
        for command, text in sections.items():
            options = re.findall(r"^  (--\S+)", self.simtlab("help", command), re.M)
            self.assertCountEqual([*re.findall(r"\\fB(--[a-z-]+)", text), "--help"], options)
