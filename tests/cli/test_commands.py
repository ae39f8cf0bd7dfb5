"""The commands, when all goes well."""

import json
import os
import pty
import struct
import subprocess

from harness import NVCC, ROOT, SAXPY_PTX, SIMTLAB, Case, program

SHOW_VALUE = """
#include <cstdio>
#include "the value.h"
__global__ void set(int *out) { *out = VALUE; }
int main(int argc, char **argv) {
    int *device, host = 0;
    cudaMalloc(&device, sizeof host);
    set<<<1, 1>>>(device);
    cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d %s\\n", host, argv[argc - 1]);
    return 3;
}
"""

TWO_KERNELS = """extern "C" __global__ void other(int *out) { *out = 1; }
extern "C" __global__ void bad(int *out) {
    int value = threadIdx.x * 3;
    out[threadIdx.x] = value;
}
"""

LOAD_CUBIN = """
#include <cuda.h>
int main() {
    CUcontext context;
    CUmodule module;
    CUfunction bad;
    CUdeviceptr nowhere = 64;
    void *arguments[] = {&nowhere};
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoad(&module, "kernels.cubin");
    cuModuleGetFunction(&bad, module, "bad");
    cuLaunchKernel(bad, 1, 1, 1, 32, 1, 1, 0, 0, arguments, 0);
    return cuCtxSynchronize() == CUDA_ERROR_ILLEGAL_ADDRESS;
}
"""


class Run(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "show.cu").write_text(SHOW_VALUE)
        (self.folder / "the value.h").write_text("#define VALUE 1\n")

    def test_a_cu_file_is_compiled_again_only_when_something_changes(self):
        def run():
            out = self.simtlab("run", "--quiet", "show.cu", "--gpu", status=3)
            (binary,) = self.stats_path.parent.glob("simtlab/*/program")
            return out, self.err, binary.stat().st_mtime_ns

        first = run()
        self.assertEqual(first[:2], ("1 --gpu\n", ""))
        self.assertEqual(run(), first)
        (self.folder / "the value.h").write_text("#define VALUE 2\n")
        self.assertEqual(run()[0], "2 --gpu\n")
        self.assertEqual(sorted(os.listdir(self.folder)), ["show.cu", "the value.h"])

    def test_an_unmodified_makefile_builds_a_program_that_also_runs_alone(self):
        (self.folder / "Makefile").write_text("show: show.cu\n\tnvcc $< -o $@\n")
        self.simtlab("build", "--", "make")
        self.assertEqual(self.simtlab("run", "./show", "x", status=3), "1 x\n")
        self.assertEqual(self.execute("./show", "y", status=3), "1 y\n")
        self.assertIn("simtlab: v100, 1 launch", self.err)

    def test_a_program_need_have_no_kernels(self):
        (self.folder / "count.cpp").write_text(
            "#include <cuda_runtime.h>\nint main() { int n; cudaGetDeviceCount(&n); return n + 4; }"
        )
        self.simtlab("build", "--", "nvcc", "count.cpp")
        self.simtlab("run", "a.out", status=5)

    def test_a_cubin_with_line_information_gives_source_lines(self):
        (self.folder / "kernels.cu").write_text(TWO_KERNELS)
        (self.folder / "load.cpp").write_text(LOAD_CUBIN)
        self.simtlab("build", "--", "nvcc", "load.cpp", "-lcuda")
        for architecture in "sm_75", "sm_90":  # their relocations differ in form
            self.execute(NVCC, "-cubin", "-lineinfo", f"-arch={architecture}", "kernels.cu")
            self.simtlab("run", "a.out", status=1)
            self.assertRegex(self.err, r"at .*kernels\.cu:4\n")

    def test_a_script_may_start_several_programs(self):
        stats = self.simulate("sh", "-c", '"$0" 0.01 && "$0" 0.02', program("saxpy"))
        self.assertEqual([kernel["grid"][0] for kernel in stats["kernels"]], [11, 21])

    def test_the_summary_fits_a_screen(self):
        self.simulate(program("runtime_api"), status=1)
        summary = self.err[self.err.index("simtlab: v100") :].splitlines()
        self.assertLessEqual(len(summary), 24)
        self.assertLessEqual(max(map(len, summary)), 100)
        self.simulate(program("bfs"))
        for part in (
            "cycles,",
            "IPC",
            "limited by",
            "lane use",
            "L2 hits",
            "GB/s",
            "stalls:",
            "bfs.cu:",
        ):
            self.assertIn(part, self.err)

    def test_progress_shows_on_a_terminal(self):
        ours, theirs = pty.openpty()
        command = [SIMTLAB, "run", program("trouble"), "forever"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as run:
            os.close(theirs)
            shown = os.read(ours, 200)
            run.terminate()
        os.close(ours)
        self.assertIn(b"forever: 0/1 blocks", shown)

    def test_bare_ptx(self):
        (self.folder / "y").write_bytes(struct.pack("4f", 10, 20, 30, 40))
        arguments = [f"--arg={value}" for value in (3, 2.5, "f32[4]=iota", "f32[]=@y")]
        self.simtlab(
            "run", SAXPY_PTX, "--kernel=saxpy", "--grid=2", "--block=2,1", *arguments, "--print=3"
        )
        self.assertEqual(self.out, "10 22.5 35 40\n")


class Listings(Case):
    def test_disasm_takes_programs_and_ptx(self):
        self.assertRegex(
            self.simtlab("disasm", SAXPY_PTX), r"fma.rn.f32 r\d+, param\[4\], r\d+, r\d+"
        )
        self.assertRegex(self.simtlab("disasm", program("saxpy")), r"saxpy.cu:11\n")
        self.assertIn("_Z6triplei:", self.simtlab("disasm", program("linked"), "--kernel=combine"))

    def test_disasm_needs_no_main(self):
        (self.folder / "k.cu").write_text("__global__ void k(int *out) { *out = 7; }")
        self.assertIn("st.global.u32 [r0:1], r2  // stall", self.simtlab("disasm", "k.cu"))

    def test_listings_cover_the_statistics(self):
        stats = self.simulate(program("saxpy"), 0.01)
        counters = json.loads(self.simtlab("counters", "--json"))
        self.assertEqual([counter["name"] for counter in counters], list(stats["total"]))
        self.assertEqual(json.loads(self.simtlab("config", "--json")), stats["config"])
        gpus = json.loads(self.simtlab("gpus", "--json"))
        presets = sorted(path.stem for path in (ROOT / "gpus").glob("*.ini"))
        self.assertEqual(sorted(gpu["name"] for gpu in gpus), presets)

    def test_config_writes_a_file_that_gpu_reads(self):
        text = self.simtlab("config", "--gpu", ROOT / "examples/small_l1.ini", "--set", "l1.ways=2")
        (self.folder / "mine.ini").write_text(text)
        config = json.loads(self.simtlab("config", "--json", "--gpu", "mine.ini"))
        self.assertEqual(
            [config[key] for key in ("l1.size", "l1.ways", "core.count")], [8192, 2, 15]
        )

    def test_the_reference_page_is_current(self):
        page = self.execute(ROOT / "scripts/write-reference", SIMTLAB)
        self.assertEqual(page, (ROOT / "docs/reference.md").read_text(), "run: make docs")
