// Finds clang and the libraries that it links, and runs it.
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/opencl/kernels/parts.h"
#include "base/programs.h"
#include "base/text.h"

#define NEEDS                                                                                 \
    "OpenCL needs clang 14, libclc and the OpenCL headers (Debian's clang-14, libclc-14 and " \
    "ocl-icd-opencl-dev)"

const char *clc_not_built(void)
{
#ifdef HAS_OPENCL
    return NULL;
#else
    return "this simtlab was built without OpenCL. " NEEDS
           ": install them, and build simtlab again";
#endif
}

const char *clc_clang(Arena *arena)
{
    const char *name = variable_value("SIMTLAB_CLANG");
    if (!name)
        name = linked_tool(arena, "clang");
    const char *path = find_program(arena, name ? name : "clang-14");
    return path ? path : name ? name : "/usr/bin/clang-14";
}

const char *clc_libclc_folder(Arena *arena)
{
    static const char *const USUAL[] = {"/usr/lib/clc", "/usr/share/clc", "/usr/lib64/clc",
                                        "/usr/local/share/clc"};
    const char *folder = variable_value("SIMTLAB_LIBCLC");
    if (!folder)
        folder = linked_tool(arena, "libclc");
    for (unsigned i = 0; !folder && i < COUNT_OF(USUAL); i++)
        if (access(USUAL[i], F_OK) == 0)
            folder = USUAL[i];
    return folder ? folder : USUAL[0];
}

bool clc_find_tools(Arena *arena, const ClcTarget *target, ClcTools *tools, Error *error)
{
    if (clc_not_built())
        return REFUSE(error, "%s", clc_not_built());
    const char *folder = installed_path(arena, "share/simtlab/opencl");
    *tools = (ClcTools){
        clc_clang(arena),
        arena_format(arena, "%s/%s.bc", folder, target->isa),
        arena_format(arena, "%s/%s", clc_libclc_folder(arena), target->libclc),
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

bool clc_run_clang(Arena *arena, Words command, const char *output, const char **log)
{
    PUSH(arena, command, "-o");
    PUSH(arena, command, output);
    PUSH(arena, command, NULL);
    unlink(output);
    const char *said;
    bool ran = ask_program(arena, command.items, &said);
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
        ask_program(arena, (const char *[]){clang, "--version", NULL}, &said);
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
                           installed_path(arena, "lib/simtlab/libsimtlab_private.so"),
                           installed_path(arena, "bin/simtlab")};
    uint64_t identity = mix(identify_clang(arena, tools->clang), CLC_BINARY_VERSION);
    for (unsigned i = 0; i < COUNT_OF(files); i++)
        identity = mix_file(identity, files[i]);
    for (unsigned i = 0; i < COUNT_OF(VARIABLES); i++)
        identity = mix_text(identity, getenv(VARIABLES[i]));
    return identity;
}
