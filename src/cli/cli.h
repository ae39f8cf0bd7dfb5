// What the commands share.
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <sys/resource.h>

#include "api/runner.h"
#include "base/programs.h"

enum {
    TAKES_GPU = 1,
    TAKES_RUN = 2,
    TAKES_KERNEL = 4,
    TAKES_JSON = 8,
    TAKES_DEBUG = 16,
    TAKES_PTX = 32,
    TAKES_TRACE = 64,
    TAKES_SAVING = 128,
};

// A command for the debugger, or a file of them.
typedef struct {
    const char *text;
    bool is_file;
} ScriptSource;

typedef struct {
    ARRAY(ScriptSource) sources;
    const char *input; // of the program
    bool batch;
} DebugPlan;

typedef struct {
    Arena *arena;
    unsigned groups; // of options that the command takes
    const char *usage;
    char **rest; // the arguments not yet read, ending with NULL

    const char *gpu, *stats, *report, *kernel, *grid, *block, *shared;
    Words settings, arguments, prints, plugins, what_ifs;
    const char *pipeline; // as given; the recording's may be the default
    RecordingPlan recording;
    SavingPlan saving;
    const char *checkpoint_at, *capture_launch; // as given
    DebugPlan debugging;
    bool quiet, json;
} Options;

// Each command returns its exit status.
int command_run(Options *options);
int command_debug(Options *options);
int command_sweep(Options *options);
int command_compare(Options *options);
int command_report(Options *options);
int command_map(Options *options);
int command_build(Options *options);
int command_disasm(Options *options);
int command_occupancy(Options *options);
int command_gpus(Options *options);
int command_config(Options *options);
int command_policies(Options *options);
int command_counters(Options *options);
int command_instructions(Options *options);
int command_doctor(Options *options);
int command_get_cuda(Options *options);

// options.c
PRINTF_LIKE(1, 2) _Noreturn void refuse(const char *format, ...);
// Reads options up to the first argument that is not one, and loads the plug-ins among them.
void read_options(Options *options);
void expect_no_more(Options *options);
Config *load_config(const Options *options);
void print_remarks(const Config *config);

// run.c: refuses now, since finding out afterwards would waste the run.
void check_writable(Arena *arena, const char *path);

// For mkstemp or mkdtemp.
char *scratch_template(Arena *arena);

// debug.c: before and after the program that `run` runs.
void debug_begin(Options *options, const Config *config);
void debug_end(bool by_signal);

// what_if.c
typedef struct {
    uint64_t causes; // a bit for each to remove
    const char *target;
    off_t input_start; // where standard input was before the program ran, if it is a file
} WhatIf;

WhatIf plan_what_if(const Options *options, const Config *config, const char *target);
void add_what_ifs(const Options *options, const WhatIf *plan, json_t *stats);
void print_what_ifs(const json_t *stats, FILE *file);

// recordings.c. The check also makes their paths absolute, and changes no file.
void check_recordings(Options *options, const Config *config, const char *target);
const char *absolute_path(Arena *arena, const char *path);
void create_recordings(const Options *options);
// Once nothing more will be added. False, with errno set, if the timeline cannot be ended.
bool end_recordings(void);

// toolkit.c
const char *runtime_folder(Arena *arena);
const char *find_nvcc(Arena *arena);
// Its major release, or zero if it does not say.
unsigned nvcc_release(Arena *arena, const char *nvcc);
void prepend_to_variable(Arena *arena, const char *name, const char *value, char separator);
// Sets the variables that make nvcc link with our runtime.
void link_with_our_runtime(Arena *arena, const char *command);

// compile_cache.c: the program, or else the object file, that a .cu file compiles to.
const char *compile_cached(Arena *arena, const Config *config, const char *source, bool link);

// compile_plugin.c: the shared object that a --plugin is, or that it compiles to.
const char *plugin_library(Arena *arena, const char *file);

// child.c: runs a program to its end, passing signals on. Returns its wait status.
int run_child(const char *path, char *const *arguments, bool output_to_stderr,
              struct rusage *usage);
// Ends this process in the same way as a signal would have.
_Noreturn void die_of(int number);

// disasm.c: visits each kernel of a program, a .cu file or a .ptx file that --kernel allows, and
// refuses if there is none. `launch` is NULL for one that does not compile, and `error` says why.
typedef void KernelVisitor(void *self, const Launch *launch, const Error *error);
void visit_kernels(const Options *options, const Config *config, const char *path,
                   KernelVisitor *visit, void *self);

// bare_ptx.c
void parse_extent(Arena *arena, const char *option, const char *text, unsigned extent[3]);
DeviceModule *load_ptx_file(Arena *arena, Device *device, const char *path);
DeviceModule *load_object_file(Arena *arena, Device *device, const char *path);
// The kernel that --kernel names, or the only one.
const char *choose_kernel(Arena *arena, const Module *module, const char *path, const char *name);
// Launches one kernel of a PTX file through the runner. Returns the exit status.
int run_bare_ptx(Options *options, Runner *runner, const char *path);

// kernel_arguments.c
typedef struct {
    Type type; // of a buffer's elements; TYPE_NONE for a scalar
    uint64_t address, count;
} Buffer;

// Puts the value of one --arg in a parameter's place.
Buffer bind_argument(Arena *arena, Device *device, const char *text, const Symbol *parameter,
                     uint8_t *place);
void print_buffer(Device *device, const Buffer *buffer);

// bare_ptx.c: what --print names, given each argument's buffer.
void check_prints(const Options *options, const Buffer *buffers);
void print_buffers(const Options *options, Device *device, const Buffer *buffers);

#endif
