// Runs a program with our libraries in place of NVIDIA's, and reads its journal afterwards.
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/plugins.h"
#include "base/text.h"
#include "cli/run/run.h"

static void check_program(Arena *arena, const char *path)
{
    HostBinary binary;
    if (!read_host_binary(arena, path, &binary))
        return; // a script, which may start any number of programs
    if (binary.embeds_runtime)
        refuse("%s has NVIDIA's static CUDA runtime built in, which needs a real "
               "driver.\n" RELINK_ADVICE,
               path);
    if (binary.runtime &&
        access(arena_format(arena, "%s/%s", runtime_folder(arena), binary.runtime), R_OK) != 0)
        refuse("%s needs %s, and simtlab provides the runtimes of CUDA 12 and 13. Rebuild it with "
               "one of those.",
               path, binary.runtime);
    if (binary.needs_opencl && !binary.runtime && clc_not_built())
        refuse("%s uses OpenCL, and %s", path, clc_not_built());
    if (binary.needs_nvrtc)
        prepend_to_variable(arena, "LD_PRELOAD", "libnvrtc_line_info.so", ':');
    if (binary.registers_code && !binary.has_ptx)
        refuse("%s contains no PTX.\n" NO_PTX_ADVICE ".", path);
}

static const char *locate_program(Arena *arena, const Config *config, const char *name)
{
    if (has_suffix(name, ".cu"))
        return compile_cached(arena, config, name, true);
    const char *path = find_program(arena, name);
    if (!path && !strchr(name, '/'))
        path = find_program(arena, arena_format(arena, "./%s", name));
    if (!path)
        refuse("cannot run %s: %s", name,
               access(name, F_OK) == 0
                   ? "it is not a program, a .cu, .ptx or .cl file, nor a capture"
                   : strerror(errno));
    check_program(arena, path);
    return path;
}

static void set_environment(const Options *options, const Workspace *workspace)
{
    Arena *arena = options->arena;
    set_variable(CONFIG_VARIABLE, workspace->config);
    set_variable(JOURNAL_VARIABLE, workspace->journal);
    set_variable(PLUGINS_VARIABLE, plugins_list(arena));
#define TO_VARIABLE(member, name) set_variable(name, options->recording.member);
    RECORDING_VARIABLES(TO_VARIABLE)
#define SAVING_TO_VARIABLE(member, name) set_variable(name, options->saving.member);
    SAVING_VARIABLES(SAVING_TO_VARIABLE)
    if (options->quiet)
        set_variable(QUIET_VARIABLE, "1");
    prepend_to_variable(arena, "LD_LIBRARY_PATH", runtime_folder(arena), ':');
    // OpenCL's loader then finds our platform, and no other.
    set_variable("OCL_ICD_VENDORS", installed_path(arena, "share/simtlab/opencl/vendors"));
    set_variable("OCL_ICD_FILENAMES", NULL);
    // PyCUDA loads cubins, which carry their PTX only with this.
    prepend_to_variable(arena, "PYCUDA_DEFAULT_NVCC_FLAGS", "-lineinfo", ' ');
}

void run_program(Options *options, const Config *config, Ending *ending)
{
    const char *path = locate_program(options->arena, config, options->target);
    Workspace workspace = workspace_create(options, config);
    set_environment(options, &workspace);
    create_recordings(options);

    double started = host_seconds();
    int status = run_child(path, options->rest, false, &ending->usage);
    if (!WIFSIGNALED(status)) // run_child goes on ignoring them after a signal
        runner_hold_signals();
    ending->seconds = host_seconds() - started;
    ending->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending->status = WEXITSTATUS(status);
    ending->journal = journal_open(workspace.journal);
    Error error;
    if (!journal_collect(&ending->journal, &error))
        refuse("%s", error.message);
    ending->journal.has_loss |= ending->signal == SIGXFSZ;
}
