// Compiles a plug-in with the host's compiler, against the headers that came with this simtlab.
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

static const char *compile(Arena *arena, const char *file, const char *path)
{
    const char *chosen = variable_value("SIMTLAB_CC");
    const char *compiler = find_program(arena, chosen ? chosen : "cc");
    if (!compiler)
        refuse("cannot find %s to compile %s. Put a C compiler in PATH, or in SIMTLAB_CC",
               chosen ? chosen : "cc", file);
    const char *headers = installed_path(arena, "include");
    CacheEntry entry;
    Error error;
    if (!cache_entry_open(arena, mix_text(mix_text(mix_text(0, path), compiler), headers), &entry,
                          &error))
        refuse("%s", error.message);
    // clang-format off
    const char *command[] = {
        compiler, "-std=gnu11", "-O2", "-Wall", "-Werror=implicit-function-declaration",
        "-Werror=incompatible-pointer-types", "-fPIC", "-shared", "-Wl,-Bsymbolic",
        "-I", headers, "-MD", "-MT", "plugin", "-MF", entry.rule, "-o", entry.fresh, path, "-lm",
        NULL,
    };
    // clang-format on
    return compile_into(arena, &entry, command, file);
}

const char *plugin_library(Arena *arena, const char *file)
{
    char path[PATH_MAX];
    if (!realpath(file, path) || access(path, R_OK) != 0)
        refuse("cannot read %s: %s", file, strerror(errno));
    return has_suffix(file, ".c") ? compile(arena, file, path) : arena_format(arena, "%s", path);
}
