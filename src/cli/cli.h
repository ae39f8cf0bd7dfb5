// What the commands share.
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <sys/resource.h>

#include "api/opencl/kernels/kernels.h"
#include "api/runner.h"
#include "base/build_cache.h"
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

    const char *target; // what is to be run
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
int command_recover(Options *options);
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
// It refuses instead if standard output could not be written.
_Noreturn void exit_once_printed(int status);
// Reads options up to the first argument that is not one, and loads the plug-ins among them.
void read_options(Options *options);
void expect_no_more(Options *options);
Config *load_config(const Options *options);
void print_remarks(const Config *config);
// As a file for --gpu.
const char *config_as_text(Arena *arena, const Config *config);

// debug.c: before and after the program that `run` runs.
void debug_begin(Options *options, const Config *config);
void debug_end(bool by_signal);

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
// Runs a compiler, if the cache's entry needs it, and returns the product.
const char *compile_into(Arena *arena, const CacheEntry *entry, const char *const *command,
                         const char *source);

// compile_plugin.c: the shared object that a --plugin is, or that it compiles to.
const char *plugin_library(Arena *arena, const char *file);

// child.c: runs a program to its end, passing signals on. Returns its wait status.
int run_child(const char *path, char *const *arguments, bool output_to_stderr,
              struct rusage *usage);
// Undoes what our own parent may have left: a closed standard stream, or SIGCHLD ignored.
void mend_inheritance(void);
// Those that a user or a job's manager sends, to end something.
extern const int STOPPING_SIGNALS[4];
bool asks_to_stop(int number);
// Ends this process in the same way as a signal would have.
_Noreturn void die_of(int number);
// So that the call which would raise it fails instead. Programs that we start are not affected.
void outlive_signal(int number);
// For the programs that we start. NULL removes it.
void set_variable(const char *name, const char *value);

// disasm.c: visits each kernel of a program, a .cu file or a .ptx file that --kernel allows, and
// refuses if there is none. `launch` is NULL for one that does not compile, and `error` says why.
typedef void KernelVisitor(void *self, const Launch *launch, const Error *error);
void visit_kernels(const Options *options, const Config *config, const char *path,
                   KernelVisitor *visit, void *self);

// stats_file.c: refuses the text of any other file.
json_t *parse_stats(const char *path, const char *text);

// kernel_files.c. Each refuses a file that it cannot load.
DeviceModule *load_ptx_file(Arena *arena, Device *device, const char *path);
DeviceModule *load_object_file(Arena *arena, Device *device, const char *path);
// The program is the caller's to free, and the module outlives it.
DeviceModule *load_opencl_file(Arena *arena, Device *device, const char *path,
                               ClcProgram **program);
// The kernel that --kernel names, or the only one.
const char *choose_kernel(Arena *arena, const Module *module, const char *path, const char *name);

#endif
