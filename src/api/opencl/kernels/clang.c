// Finds clang and the libraries that it links, and runs it.
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/opencl/kernels/parts.h"
#include "base/text.h"

#define NEEDS                                                                                 \
    "OpenCL needs clang 14, libclc and the OpenCL headers (Debian's clang-14, libclc-14 and " \
    "ocl-icd-opencl-dev)"

#ifndef SIMTLAB_BUILD_CLANG
#define SIMTLAB_BUILD_CLANG ""
#define SIMTLAB_BUILD_LIBCLC ""
#endif

const char *clc_not_built(void)
{
    return *SIMTLAB_BUILD_CLANG ? NULL
                                : "this simtlab was built without OpenCL. " NEEDS
                                  ": install them, and build simtlab again";
}

static const char *chosen(const char *variable, const char *otherwise)
{
    const char *value = getenv(variable);
    return value && *value ? value : otherwise;
}

bool clc_find_tools(Arena *arena, const ClcTarget *target, ClcTools *tools, Error *error)
{
    if (clc_not_built())
        return REFUSE(error, "%s", clc_not_built());
    const char *folder = installed_path(arena, "share/simtlab/opencl");
    *tools = (ClcTools){
        chosen("SIMTLAB_CLANG", SIMTLAB_BUILD_CLANG),
        arena_format(arena, "%s/%s.bc", folder, target->isa),
        arena_format(arena, "%s/%s", chosen("SIMTLAB_LIBCLC", SIMTLAB_BUILD_LIBCLC),
                     target->libclc),
        arena_format(arena, "%s/prelude.cl", folder),
    };
    const char *files[] = {tools->clang, tools->library, tools->libclc, tools->prelude};
    for (unsigned i = 0; i < COUNT_OF(files); i++)
        if (access(files[i], F_OK) != 0)
            return REFUSE(error,
                          "cannot find %s. " NEEDS
                          ". SIMTLAB_CLANG and SIMTLAB_LIBCLC can give the paths of the first two",
                          files[i]);
    return true;
}

bool simtlab_clc_has_compiler(const Device *device)
{
    Arena *arena = arena_create();
    ClcTools tools;
    Error error;
    bool found = clc_find_tools(arena, simtlab_clc_target(device), &tools, &error);
    arena_destroy(arena);
    return found;
}

// Zero, or an errno.
static int start(const char *const *command, int messages, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int problem = posix_spawn(child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

// A program that reaps its own children leaves no status, so a failure may pass for a success.
static bool run(Arena *arena, const char *const *command, const char **said)
{
    pid_t child = 0;
    int messages = memfd_create("clang's messages", MFD_CLOEXEC);
    int problem = messages < 0 ? errno : start(command, messages, &child);
    int status = 0;
    while (!problem && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    off_t size = problem ? 0 : lseek(messages, 0, SEEK_END);
    char *text = NEW_ARRAY(arena, char, size > 0 ? (size_t)size + 1 : 1);
    if (size > 0 && pread(messages, text, (size_t)size, 0) < 0)
        problem = errno;
    if (messages >= 0)
        close(messages);
    *said = text;
    if (problem)
        *said = arena_format(arena, "error: cannot run %s: %s\n", command[0], strerror(problem));
    else if (WIFSIGNALED(status))
        *said =
            arena_format(arena, "%serror: clang was ended by signal %d\n", text, WTERMSIG(status));
    return !problem && status == 0;
}

bool clc_run_clang(Arena *arena, Words command, const char *output, const char **log)
{
    PUSH(arena, command, "-o");
    PUSH(arena, command, output);
    PUSH(arena, command, NULL);
    unlink(output);
    const char *said;
    bool ran = run(arena, command.items, &said);
    *log = arena_format(arena, "%s%s", *log, said);
    return ran && access(output, R_OK) == 0;
}

static uint64_t mix_file(uint64_t hash, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return hash;
    hash = mix(mix(mix_text(hash, path), status.st_ino), (uint64_t)status.st_size);
    return mix(mix(hash, (uint64_t)status.st_ctim.tv_sec), (uint64_t)status.st_ctim.tv_nsec);
}

// The file may be only a script, or ccache, so clang is asked too: once, unless the file changes.
static uint64_t identify_clang(Arena *arena, const char *clang)
{
    static uint64_t asked, version;
    uint64_t file = mix_file(0, clang);
    if (file != asked) {
        const char *said;
        run(arena, (const char *[]){clang, "--version", NULL}, &said);
        version = mix_text(file, said);
        asked = file;
    }
    return version;
}

// The command and the library each have a copy of this code.
uint64_t clc_identity(Arena *arena, const ClcTools *tools)
{
    static const char *const VARIABLES[] = {"CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"};
    const char *files[] = {tools->library, tools->libclc, tools->prelude,
                           installed_path(arena, "lib/libsimtlab.so"),
                           installed_path(arena, "bin/simtlab")};
    uint64_t identity = mix(identify_clang(arena, tools->clang), CLC_BINARY_VERSION);
    for (unsigned i = 0; i < COUNT_OF(files); i++)
        identity = mix_file(identity, files[i]);
    for (unsigned i = 0; i < COUNT_OF(VARIABLES); i++)
        identity = mix_text(identity, getenv(VARIABLES[i]));
    return identity;
}
