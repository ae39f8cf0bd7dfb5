// Finds nvcc and our runtime, and brings them together.
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/paths.h"

const char *runtime_folder(Arena *arena)
{
    return installed_path(arena, "lib/simtlab");
}

static const char *own_toolkit_folder(Arena *arena)
{
    const char *data = variable_folder("XDG_DATA_HOME");
    const char *home = variable_folder("HOME");
    if (data)
        return arena_format(arena, "%s/simtlab/cuda", data);
    return home ? arena_format(arena, "%s/.local/share/simtlab/cuda", home) : NULL;
}

static const char *under(Arena *arena, const char *folder, const char *file)
{
    return folder ? arena_format(arena, "%s/%s", folder, file) : NULL;
}

// The build's toolkit and get-cuda's are known to be CUDA 13, so they come before PATH.
const char *find_nvcc(Arena *arena)
{
    const char *chosen = variable_value("SIMTLAB_NVCC");
    if (chosen)
        return find_program(arena, chosen);
    const char *places[] = {
        linked_tool(arena, "nvcc"),
        under(arena, own_toolkit_folder(arena), "nvidia/cu13/bin/nvcc"),
        under(arena, variable_value("CUDA_HOME"), "bin/nvcc"),
        "nvcc",
        "/usr/local/cuda/bin/nvcc",
    };
    const char *nvcc = NULL;
    for (unsigned i = 0; !nvcc && i < COUNT_OF(places); i++)
        nvcc = places[i] ? find_program(arena, places[i]) : NULL;
    return nvcc;
}

unsigned nvcc_release(Arena *arena, const char *nvcc)
{
    const char *said;
    ask_program(arena, (const char *[]){nvcc, "--version", NULL}, &said);
    const char *release = strstr(said, "release ");
    return release ? (unsigned)strtoul(release + strlen("release "), NULL, 10) : 0;
}

int command_get_cuda(Options *options)
{
    expect_no_more(options);
    const char *folder = own_toolkit_folder(options->arena);
    if (!folder)
        refuse("set HOME or XDG_DATA_HOME to an absolute path, for the compiler to go under");
    const char *script = installed_path(options->arena, "libexec/simtlab/get-cuda");
    int status =
        run_child(script, (char *const[]){(char *)script, (char *)folder, NULL}, true, NULL);
    if (WIFSIGNALED(status))
        die_of(WTERMSIG(status));
    if (status != 0)
        refuse("could not install NVIDIA's compiler in %s. XDG_DATA_HOME names another place",
               folder);
    return 0;
}

void prepend_to_variable(Arena *arena, const char *name, const char *value, char separator)
{
    const char *old = getenv(name);
    set_variable(name, old && *old ? arena_format(arena, "%s%c%s", value, separator, old) : value);
}

// Our folder goes first, so that even an explicit -lcudart_static finds our runtime. With line
// information, a cubin carries its PTX.
void link_with_our_runtime(Arena *arena, const char *command)
{
    const char *nvcc = find_nvcc(arena);
    const char *chosen = variable_value("SIMTLAB_NVCC");
    if (chosen && !nvcc)
        refuse("SIMTLAB_NVCC is %s, which is not a program", chosen);
    if (nvcc && (chosen || !find_program(arena, "nvcc"))) {
        char *path = arena_format(arena, "%s", absolute_path(arena, nvcc));
        prepend_to_variable(arena, "PATH", dirname(path), ':');
    }
    const char *compiler = has_suffix(command, "nvcc") ? command : getenv("CUDACXX");

    const char *folder = runtime_folder(arena);
    const char *links =
        arena_format(arena, "%s-cuda%d", folder,
                     nvcc_release(arena, compiler ? compiler : "nvcc") == 12 ? 12 : 13);
    prepend_to_variable(arena, "NVCC_APPEND_FLAGS", "-cudart shared -lineinfo", ' ');
    prepend_to_variable(arena, "LIBRARY_PATH", links, ':');
    prepend_to_variable(arena, "LD_RUN_PATH", folder, ':');
    // nvcc splits these variables at spaces and commas, whatever the quoting.
    if (!strpbrk(folder, " ,"))
        prepend_to_variable(arena, "NVCC_PREPEND_FLAGS",
                            arena_format(arena, "-L%s -Xlinker -rpath=%s", links, folder), ' ');
    // The host's compiler preprocesses device code too, and finds simtlab/device/ by this.
    prepend_to_variable(arena, "CPATH", installed_path(arena, "include"), ':');
}
