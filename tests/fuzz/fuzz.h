// Fuzz targets. Each gives some bytes to a parser, and uses what that accepts as simtlab would. A
// refusal is fine; a crash, a panic, a hang or a huge allocation is a fault.
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "api/device.h"

// Each is true if the input was accepted. The arena lasts for that one input.
bool fuzz_ptx(Arena *arena, Bytes input);
bool fuzz_fatbin(Arena *arena, Bytes input);
bool fuzz_gcn(Arena *arena, Bytes input);
bool fuzz_trace(Arena *arena, Bytes input);
bool fuzz_config(Arena *arena, Bytes input);
bool fuzz_saved(Arena *arena, Bytes input);
bool fuzz_champsim(Arena *arena, Bytes input);
bool fuzz_opencl(Arena *arena, Bytes input);
// Only simtlab itself can write these seeds.
void write_saved_seeds(const char *folder);

// targets.c has libFuzzer's entry points. FUZZ_TARGET chooses the target, and it works in the
// current folder.
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
extern unsigned inputs_accepted;

// A GPU that is quick to make, and that stops before long. The settings are separated by spaces.
const Config *small_gpu(const char *preset, const char *settings);
// In code.c. Compiles a few kernels and runs the first, and is true if there was one.
bool use_module(Arena *arena, const Config *config, ModuleSource source);
FILE *nowhere(void);
// Runs work, which may be NULL, and is true unless the system has failed.
bool run_work(Device *device, Work *work);

void write_file(const char *path, Bytes contents);
// An input holds several text files, with form feeds between them. Those that it lacks are removed.
// They lose their slashes, so that they can name no file outside this folder.
void write_texts(Arena *arena, Bytes input, const char *const *paths, unsigned count);

#endif
