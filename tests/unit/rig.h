// Runs a few lines of PTX on a configured GPU. Everything lasts until the test's process ends.
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include <criterion/criterion.h>

#include "api/device.h"

enum { RIG_BYTES = 1 << 22 };

typedef struct {
    Arena *arena;
    Config *config;
    SimtlabSink sink;
    Device *device;
    uint64_t address; // of RIG_BYTES of device memory, which no copy has brought into the L2
    uint32_t *words;  // the same memory
    uint64_t *wide;
    const char *prelude; // declarations to put before the kernel
    const char *tuning;  // directives to put before its body
    uint64_t dynamic_shared;
    unsigned cluster; // blocks in each, if there are to be clusters
    bool cooperative;
    unsigned threads; // of the host; one, unless the variable SIMTLAB_RIG_THREADS says otherwise
    const Program *program, *last_ended; // the second is the result's
    KernelResult result;
    Error error;
} Rig;

// A preset and then settings, separated by spaces: "v100 l1.size=0". "plain" is the parameters'
// defaults, which no calibration moves. sim.check is always on, and compile.optimise starts off, so
// that the instructions run as written.
PRINTF_LIKE(1, 2) Rig *rig_for(const char *format, ...);
Arena *lasting_arena(void);
#define TEXT(...) arena_format(lasting_arena(), __VA_ARGS__)
const char *repeated(const char *text, unsigned times);

// The body can use %r0-63, %d0-31 (64-bit), %h0-7 (16-bit), %p0-15, and these, which are set:
// %base, the rig's memory; %t, the thread's index in the grid; and %own, the address of word %t.
bool try_kernel(Rig *rig, unsigned blocks, unsigned threads, const char *body);
void run_kernel(Rig *rig, unsigned blocks, unsigned threads, const char *body);
// Only submits it.
bool queue_kernel(Rig *rig, unsigned blocks, unsigned threads, const char *body);
// The same for the kernel named "test" in any module.
bool queue_launch(Rig *rig, const ModuleSource *source, Launch launch);
// Runs all the work that has been submitted. The result is that of the last kernel to end.
bool finish_all(Rig *rig);
uint64_t counted(const Rig *rig, const char *counter);

// Every issue, in order within each core.
typedef struct {
    uint64_t cycle;
    uint32_t pc;
    unsigned part_count;
    SimtlabPart parts[2];
} Issued;

typedef ARRAY(Issued) Issues;

const Issues *record_issues(Rig *rig);

// The value of sim.cpu that chooses a CpuLevel.
const char *cpu_name(unsigned level);
uint64_t next_random(uint64_t *state);

#define EXPECT_EQ(got, want)                                                                \
    do {                                                                                    \
        unsigned long long got_ = (got), want_ = (want);                                    \
        cr_expect(got_ == want_, "%s is %llu (0x%llx), not %llu", #got, got_, got_, want_); \
    } while (0)

void expect_text(const char *text, const char *part);
void expect_error(const Rig *rig, ErrorKind kind, const char *part);

#endif
