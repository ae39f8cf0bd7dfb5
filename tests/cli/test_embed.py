"""The example of embedding, built as its user would build it."""

from harness import BUILD, HOST_FLAGS, ROOT, SAXPY_PTX, Case

EXAMPLE = ROOT / "examples/embed/saxpy.c"


class Embedding(Case):
    def build(self, *sources):
        flags = [f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lsimtlab"]
        flags += ["-fsanitize=address"] if HOST_FLAGS else []
        self.execute("cc", "-Wall", "-Werror", *sources, *flags, "-o", "embedder")
        return self.folder / "embedder"

    def test_the_example_agrees_with_the_command_and_says_nothing_else(self):
        printed = self.execute(self.build(EXAMPLE), SAXPY_PTX)
        self.assertEqual(self.err, "")
        launch = "--grid=256", "--block=256", "--arg=65536", "--arg=2"
        buffers = "--arg=f32[65536]=3", "--arg=f32[65536]=1"
        for gpu in "gtx480", "v100":
            cycles = self.simulate("--gpu", gpu, SAXPY_PTX, *launch, *buffers)["total"]["cycles"]
            self.assertIn(f"{gpu}: y is 7 after {cycles} cycles\n", printed)

    def test_a_mechanism_can_be_compiled_in(self):
        (self.folder / "main.c").write_text("""
            #include <simtlab/simtlab.h>
            int main(void) {
                const char *settings[] = {"warp.scheduler=burst", "burst.length=2", NULL};
                SimtlabGpu *gpu = simtlab_gpu_open(&(SimtlabOptions){.settings = settings}, NULL);
                double turns;
                return !simtlab_gpu_counter(gpu, "burst.turns", &turns, NULL);
            }""")
        self.execute(self.build("main.c"), status=1)
        self.execute(self.build("main.c", ROOT / "examples/plugins/burst.c"))

    def test_presets_are_found_after_a_change_of_folder(self):
        (self.folder / "main.c").write_text("""
            #include <simtlab/simtlab.h>
            #include <unistd.h>
            int main(void) { return chdir("/") || !simtlab_gpu_open(NULL, NULL); }""")
        (self.folder / "near").symlink_to(BUILD / "lib")
        embedder = self.build("main.c")
        self.environment["LD_LIBRARY_PATH"] = "near"
        self.execute(embedder)

    def test_a_program_can_use_cuda_too_with_or_without_the_command(self):
        (self.folder / "main.c").write_text("""
            #include <simtlab/simtlab.h>
            int cuInit(unsigned flags);
            int main(int argc, char **argv) {
                SimtlabOptions options = {.settings = (const char *const *)argv + 1};
                return cuInit(0) || !simtlab_gpu_open(&options, NULL);
            }""")
        faces = BUILD / "lib/simtlab"
        both = self.build("main.c", faces / "libcuda.so.1", f"-Wl,-rpath,{BUILD}/lib:{faces}")
        self.execute(both)
        self.simtlab("run", "--plugin", ROOT / "examples/plugins/burst.c", both, "burst.length=2")
