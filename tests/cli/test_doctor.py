"""`simtlab doctor` and `simtlab get-cuda`, with tools that are missing, wrong or stood in for."""

import re
import shutil
import unittest

from harness import BUILD, ROOT, SIMTLAB, Case

HAS_OPENCL = (BUILD / "share/simtlab/opencl/vendors/simtlab.icd").exists()

# Makes what pip would, in the folder after --target.
PIP = """[ "$3" = install ] || exit 0
while [ "$1" != --target ]; do shift; done
mkdir -p "$2/nvidia/cu13/bin" "$2/nvidia/cu13/lib" "$2/nvcc.dist-info"
cp nvcc "$2/nvidia/cu13/bin"
"""


class Tools(Case):
    def tool(self, name, script):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)


class Doctor(Tools):
    def examine(self, status, simtlab=SIMTLAB, **variables):
        """Each need's lines, by its name."""
        self.environment |= variables
        entries = re.split(r"\n(?! )", self.execute(simtlab, "doctor", status=status).strip())
        return {entry[10:22].strip(): " ".join(entry.split()) for entry in entries}

    def test_all_is_well_where_the_tests_run(self):
        found = self.examine(0)
        needs = ["simtlab", "scratch", "cache", "nvcc", "g++", "cc", "libarchive"]
        for name in needs + HAS_OPENCL * ["OpenCL", "ICD loader", "clang", "libclc"]:
            self.assertRegex(found[name], "^ok ")

    def test_each_missing_tool_has_its_cure(self):
        self.tool("python3", "exit 1")
        copy = self.folder / "bin"
        copy.mkdir()
        old = self.tool("nvcc", "echo release 11.8")
        found = self.examine(
            1,
            shutil.copy(SIMTLAB, copy),
            PATH=str(self.folder),
            HOME="",
            CUDA_HOME="",
            XDG_DATA_HOME="",
        )
        self.assertRegex(found["simtlab"], "^MISSING .*libsimtlab.so.* install simtlab again")
        self.assertIn(f"MISSING nvcc {old} is not from CUDA 12 or 13", found["nvcc"])
        self.assertRegex(found["nvcc"], "install .*python3-pip && simtlab get-cuda$")
        self.assertRegex(found["g++"], r"^MISSING .* install .*g\+\+$")
        self.assertRegex(found["cc"], "^MISSING .* install .*gcc libc6-dev$")
        self.assertRegex(found["Slurm"], "^optional .* install .*slurm-client$")

    def test_tools_that_are_there_are_tried(self):
        nvcc = '[ "$1" = --version ] && exec echo release 13.0; echo "a.h: error: too new"; exit 1'
        (self.folder / "libOpenCL.so.1").write_text("no library")
        found = self.examine(
            1,
            SIMTLAB_NVCC=self.tool("nvcc", nvcc),
            SIMTLAB_CC=self.tool("cc", "echo error: no stdio.h; exit 1"),
            SIMTLAB_CLANG=self.tool("clang", "echo 19.1.7"),
            SIMTLAB_LIBCLC="/nowhere",
            TMPDIR="/nowhere",
            LD_LIBRARY_PATH=str(self.folder),
        )
        self.assertRegex(found["g++"], "^MISSING .*too new.* set NVCC_CCBIN")
        self.assertRegex(found["cc"], "^MISSING .*no stdio.h.* unset SIMTLAB_CC")
        self.assertRegex(found["scratch"], "^MISSING .*/nowhere.* set TMPDIR")
        self.assertRegex(found["clang"], "^optional .*19.1.7, not 14.* unset SIMTLAB_CLANG")
        self.assertRegex(found["libclc"], "^optional .*/nowhere.* unset SIMTLAB_LIBCLC")
        self.assertRegex(found["ICD loader"], "^optional .* install .*ocl-icd-libopencl1$")

    def test_a_variable_that_is_empty_or_a_relative_folder_counts_as_unset(self):
        nvcc = self.tool("nvcc", "echo release 13.0")
        variables = {"SIMTLAB_NVCC": nvcc, "SIMTLAB_CC": "", "XDG_CACHE_HOME": "near"}
        found = self.examine(0, HOME=str(self.folder), **variables)
        self.assertEqual(found["cache"], f"ok cache {self.folder}/.cache/simtlab")
        plugin = ROOT / "examples/plugins/burst.c"
        self.assertIn("=burst", self.simtlab("policies", "--plugin", plugin))
        self.environment |= {"HOME": "", "XDG_DATA_HOME": "near"}
        self.refuses("absolute path", "get-cuda")

    @unittest.skipUnless(HAS_OPENCL, "simtlab was built without OpenCL")
    def test_an_unreadable_libclc_is_named_but_is_no_failure(self):
        (self.folder / "nvptx64--nvidiacl.bc").write_text("no bitcode")
        nvcc = self.tool("nvcc", "echo release 13.0")
        found = self.examine(0, SIMTLAB_LIBCLC=str(self.folder), SIMTLAB_NVCC=nvcc)
        self.assertRegex(found["libclc"], "^optional libclc error: ")


class GetCuda(Tools):
    def test_only_a_whole_installation_replaces_the_last(self):
        self.environment["PATH"] = f"{self.folder}:{self.environment['PATH']}"
        self.environment["XDG_DATA_HOME"] = str(self.folder)
        own = self.folder / "simtlab/cuda"
        self.tool("nvcc", "echo first")
        self.tool("python3", PIP)
        self.simtlab("get-cuda")
        self.tool("nvcc", "echo second")
        self.tool("python3", PIP + "exit 1")
        self.refuses("could not install", "get-cuda")
        self.assertEqual(self.execute(own / "nvidia/cu13/bin/nvcc"), "first\n")
        self.assertEqual([path.name for path in own.iterdir()], ["nvidia"])
        self.tool("python3", "exit 1")
        self.refuses("python3-pip", "get-cuda")

    def test_a_cu_file_with_no_compiler_says_how_to_get_one(self):
        self.environment["SIMTLAB_NVCC"] = "/nowhere"
        self.refuses("simtlab get-cuda", "run", ROOT / "examples/saxpy.cu")

    def test_a_build_uses_the_chosen_compiler_in_any_folder_or_none(self):
        self.tool("nvcc", "echo chosen")
        self.environment["SIMTLAB_NVCC"] = "./nvcc"
        self.assertEqual(self.simtlab("build", "--", "sh", "-c", "cd / && nvcc"), "chosen\n")
        self.environment["SIMTLAB_NVCC"] = "/nowhere"
        self.refuses("SIMTLAB_NVCC is /nowhere", "build", "--", "true")


class FirstWords(Case):
    def test_only_a_near_command_is_suggested(self):
        self.refuses("did you mean 'run'", "rnu")
        for word in "kernel.cu", "--gpu":
            self.refuses("as in 'simtlab run", word)

    def test_help_that_cannot_be_written_is_a_failure(self):
        for words in "--version", "--help", "run --help", "sweep --help":
            self.execute("sh", "-c", f'"$0" {words} >/dev/full', SIMTLAB, status=125)
