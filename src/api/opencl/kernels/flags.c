// clang's flags for its two runs. All of them are part of the cache's key.
#include <string.h>

#include "api/opencl/kernels/parts.h"

static const char *extensions_option(Arena *arena)
{
    const char *option = "-cl-ext=-all";
    char *rest = arena_format(arena, "%s", CLC_EXTENSIONS);
    for (const char *name; (name = strsep(&rest, " "));)
        option = arena_format(arena, "%s,+%s", option, name);
    return option;
}

// An option such as -cl-denorms-are-zero means nothing to some targets, which deserves no warning.
static Words common_flags(Arena *arena, const ClcTarget *target)
{
    Words flags = {0};
    ADD(arena, flags, target->triple, target->processor, "-nogpulib", "-O2",
        "-fno-crash-diagnostics", "-Qunused-arguments");
    return flags;
}

Words clc_front_flags(Arena *arena, const ClcTarget *target, const ClcTools *tools, Words options,
                      ClcKind kind)
{
    Words flags = common_flags(arena, target);
    ADD(arena, flags, "-cl-std=CL1.2", "-cl-kernel-arg-info", "-D__OPENCL_VERSION__=120",
        "-D__IMAGE_SUPPORT__=1", "-Xclang", extensions_option(arena), "-include", tools->prelude,
        target->line_tables, "-fdebug-compilation-dir=/", "-emit-llvm");
    EACH (option, options)
        ADD(arena, flags, *option);
    // In one file, a function that is only `inline` must still be there to call.
    if (kind == CLC_EXECUTABLE)
        ADD(arena, flags, "-S", "-fgnu89-inline", "-Xclang", "-mlink-builtin-bitcode", "-Xclang",
            tools->library, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", tools->libclc);
    else
        ADD(arena, flags, "-c", "-Xclang", "-disable-llvm-passes");
    ADD(arena, flags, "-I.", "-x", "cl");
    return flags;
}

Words clc_back_flags(Arena *arena, const ClcTarget *target)
{
    Words flags = common_flags(arena, target);
    ADD(arena, flags, target->output);
    for (const char *const *option = target->llvm_options; option && *option; option++)
        ADD(arena, flags, "-mllvm", *option);
    return flags;
}
