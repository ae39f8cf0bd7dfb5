"""`simtlab disasm` on what clang makes for both generations of GCN."""

import shutil
import unittest
from pathlib import Path

import gcn_text
from harness import SAXPY_PTX, Case

SAMPLE = Path(__file__).with_name("gcn_sample.cl")
LIBCLC = "/usr/lib/clc/{}-amdgcn-mesa-mesa3d.bc"
HAS_TOOLS = all(map(shutil.which, ["clang-14", "llvm-mc"])) and Path(LIBCLC.format("fiji")).exists()


@unittest.skipUnless(HAS_TOOLS, "clang, llvm-mc or libclc is not installed")
class Listings(Case):
    def compile(self, cpu, *options):
        link = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC.format(cpu)]
        self.execute(
            "clang-14", "-target", "amdgcn-mesa-mesa3d", f"-mcpu={cpu}", *link, *options, SAMPLE
        )

    def test_every_instruction_is_printed_as_llvm_prints_it(self):
        for cpu, preset in gcn_text.PRESETS.items():
            with self.subTest(cpu):
                self.compile(cpu, "-S", "-o", "sample.s")
                source = self.folder / "sample.s"
                gcn_text.llvm_mc(cpu, source, "-filetype=obj", "-o", self.folder / "sample.o")
                listing = self.simtlab("disasm", "--gpu", preset, "sample.o")
                seen, differences = gcn_text.compare(gcn_text.llvm_mc(cpu, source), listing)
                self.assertEqual(differences, [])
                self.assertGreater(len({line.split()[0] for line in seen}), 100)
                self.assertIn("pick", gcn_text.our_functions(listing).keys())

    def test_source_lines_come_from_either_version_of_dwarf(self):
        for version in (4, 5):
            self.compile("fiji", "-c", f"-gdwarf-{version}", "-o", "sample.o")
            listing = self.simtlab("disasm", "--gpu", "r9-nano", "sample.o")
            before_barrier = listing.split("s_barrier")[0]
            place = [line for line in before_barrier.splitlines() if line.startswith("  //")][-1]
            self.assertEqual(place, f"  // {SAMPLE}:18")

    def test_an_opencl_file_is_listed_in_the_code_of_the_gpu(self):
        source = self.folder / "one.cl"
        source.write_text("kernel void one(global int *to)\n{\n    *to = 1;\n}\n")
        for preset, store in (("r9-nano", "flat_store_dword"), ("v100", "st.global")):
            listing = self.simtlab("disasm", "--gpu", preset, source)
            self.assertIn(store, listing.split("one.cl:3\n", 1)[1])

    def test_private_arrays_and_long_division_avoid_llvms_faults(self):
        (self.folder / "k.cl").write_text("""
            kernel void k(global uint *in, global long *out)
            {
                int i = get_global_id(0);
                uchar own[4] = {i, i, i, i};
                own[in[i] & 3] = 0;
                out[i] = own[out[i] & 3] + (long)in[i] / ((out[i] & 127) | 1);
            }""")
        launch = ["--grid=1", "--block=4", "--arg=u32[4]=2000000012", "--arg=s64[4]=3"]
        printed = self.simtlab("run", "--gpu", "r9-nano", "k.cl", *launch, "--print=1")
        self.assertEqual(printed.split(), [str(2000000012 // 3 + i) for i in range(4)])

    def test_code_for_another_gpu_is_refused(self):
        self.compile("tahiti", "-c", "-o", "sample.o")
        self.refuses("gpu.isa is gcn1, such as --gpu hd7970", "disasm", "sample.o")
        self.refuses("is not a GCN code object", "disasm", "--gpu", "hd7970", SAXPY_PTX)
