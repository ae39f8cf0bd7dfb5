// Compiles a .cu file once, and again whenever it, anything that it includes, or the flags change.
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"

enum { OLDEST_ARCHITECTURE = 75, HOPPER = 90 };

// Machine code is of use only for its register counts, and only on a GPU of its own generation.
static const char *architecture_flag(Arena *arena, const Config *config)
{
    unsigned architecture = (unsigned)simtlab_setting(config, "gpu.architecture");
    if (architecture < OLDEST_ARCHITECTURE)
        return arena_format(arena, "-arch=compute_%d", OLDEST_ARCHITECTURE);
    // wgmma needs sm_90a. -arch=sm_90a would also make PTX for plain sm_90, which rejects it.
    if (architecture == HOPPER)
        return "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]";
    return arena_format(arena, "-arch=sm_%u", architecture);
}

// Kernels that launch others need relocatable code, which a source's first line can ask for.
static const char *linkage_flag(const char *path)
{
    char line[128] = "";
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        *line = '\0';
    if (file)
        fclose(file);
    const char *text = line + (has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    char flag[16] = "";
    sscanf(text, " // nvcc: %15s", flag);
    return strcmp(flag, "-rdc=true") == 0 ? "-rdc=true" : NULL;
}

const char *compile_into(Arena *arena, const CacheEntry *entry, const char *const *command,
                         const char *source)
{
    int status = entry->fresh ? run_child(command[0], (char *const *)command, true, NULL) : 0;
    if (status != 0)
        cache_entry_abandon(entry);
    if (WIFSIGNALED(status) && asks_to_stop(WTERMSIG(status)))
        die_of(WTERMSIG(status));
    if (status != 0)
        refuse("%s could not compile %s%s", strrchr(command[0], '/') + 1, source,
               WIFSIGNALED(status) ? arena_format(arena, ": %s", strsignal(WTERMSIG(status))) : "");
    Error error;
    if (!cache_entry_close(arena, entry, &error))
        refuse("%s", error.message);
    return entry->product;
}

const char *compile_cached(Arena *arena, const Config *config, const char *source, bool link)
{
    char path[PATH_MAX];
    char here[PATH_MAX];
    const char *nvcc = find_nvcc(arena);
    if (!realpath(source, path) || access(path, R_OK) != 0)
        refuse("cannot read %s: %s", source, strerror(errno));
    if (!nvcc)
        refuse("cannot find nvcc to compile %s. Run 'simtlab get-cuda', or put CUDA 13's in PATH "
               "or in SIMTLAB_NVCC",
               source);

    // A user's own flags may name paths relative to this folder.
    bool has_flags = getenv("NVCC_PREPEND_FLAGS") || getenv("NVCC_APPEND_FLAGS");
    link_with_our_runtime(arena, nvcc);
    const char *flag = architecture_flag(arena, config);
    const char *inputs[] = {path,
                            nvcc,
                            flag,
                            getenv("NVCC_PREPEND_FLAGS"),
                            getenv("NVCC_APPEND_FLAGS"),
                            getenv("NVCC_CCBIN"),
                            has_flags ? getcwd(here, sizeof here) : NULL};
    uint64_t key = link;
    for (unsigned i = 0; i < COUNT_OF(inputs); i++)
        key = mix_text(key, inputs[i]);

    CacheEntry entry;
    Error error;
    if (!cache_entry_open(arena, key, &entry, &error))
        refuse("%s", error.message);
    return compile_into(arena, &entry,
                        (const char *[]){nvcc, "-O2", "-lineinfo", "--extended-lambda", flag, "-MD",
                                         "-MF", entry.rule, "-o", entry.fresh, path,
                                         link ? "--link" : "--compile", linkage_flag(path), NULL},
                        source);
}
