// simtlab doctor. Each tool is tried, since being there is not the same as working.
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "api/opencl/kernels/kernels.h"
#include "base/build_cache.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/paths.h"

typedef struct {
    const char *text; // what was found, or what is wrong
    const char *cure; // NULL if nothing is
} Diagnosis;

#define FINE(...) ((Diagnosis){arena_format(arena, __VA_ARGS__), NULL})
#define WRONG(cure, ...) ((Diagnosis){arena_format(arena, __VA_ARGS__), cure})

static const char *install(Arena *arena, const char *package)
{
    if (access("/etc/debian_version", F_OK) != 0)
        return arena_format(arena, "install what Debian calls %s", package);
    return arena_format(arena, "%sapt-get install %s", geteuid() ? "sudo " : "", package);
}

// A variable that names a tool hides whichever is installed.
static const char *unless_chosen(Arena *arena, const char *variable, const char *cure)
{
    const char *value = variable_value(variable);
    return value ? arena_format(arena, "change or unset %s, which is %s", variable, value) : cure;
}

// NULL if the command succeeds, or else the line that best says why not.
static const char *complaint(Arena *arena, const char *const *command)
{
    const char *said;
    if (ask_program(arena, command, &said))
        return NULL;
    const char *line = strstr(said, "error");
    line = line ? line : *said ? said : "it fails, and says nothing";
    return arena_text(arena, line, strcspn(line, "\n"));
}

static Diagnosis own_files(Arena *arena)
{
    static const char *const FILES[] = {
        "lib/libsimtlab.so",
        "lib/simtlab/libsimtlab_private.so",
        "lib/simtlab/libcuda.so.1",
        "lib/simtlab/libcudart.so.12",
        "lib/simtlab/libcudart.so.13",
        "lib/simtlab-cuda13/libcudart.so",
        "include/simtlab/mechanism.h",
        "share/simtlab/gpus/" DEFAULT_GPU ".ini", // NOLINT(bugprone-suspicious-missing-comma)
        "share/simtlab/report/page.html",
    };
    for (unsigned i = 0; i < COUNT_OF(FILES); i++) {
        const char *path = installed_path(arena, FILES[i]);
        if (access(path, R_OK) != 0)
            return WRONG("install simtlab again, or move its folders only together",
                         "cannot read %s", path);
    }
    const char *prefix = dirname(installed_path(arena, "bin"));
    if (strpbrk(prefix, ":;"))
        return WRONG("move simtlab to a path without one",
                     "%s has a colon or a semicolon, at which the loader splits paths", prefix);
    return FINE(SIMTLAB_VERSION " in %s", prefix);
}

static Diagnosis cuda_compiler(Arena *arena)
{
    bool has_pip = !complaint(arena, (const char *[]){"python3", "-c", "import pip", NULL});
    const char *cure = unless_chosen(
        arena, "SIMTLAB_NVCC",
        has_pip ? "simtlab get-cuda"
                : arena_format(arena, "%s && simtlab get-cuda", install(arena, "python3-pip")));
    const char *nvcc = find_nvcc(arena);
    if (!nvcc)
        return WRONG(cure, "not found");
    unsigned release = nvcc_release(arena, nvcc);
    if (release != 12 && release != 13)
        return WRONG(cure, "%s is not from CUDA 12 or 13", nvcc);
    return FINE("%s, CUDA %u", nvcc, release);
}

static Diagnosis host_compiler(Arena *arena)
{
    const char *chosen = variable_value("NVCC_CCBIN");
    const char *name = chosen ? chosen : "g++";
    const char *path = find_program(arena, name);
    if (!path && (!chosen || access(chosen, F_OK) != 0)) // nvcc takes a folder too
        return WRONG(unless_chosen(arena, "NVCC_CCBIN", install(arena, "g++")), "%s is not found",
                     name);
    // This reads CUDA's headers, which refuse a compiler that is too new for them.
    const char *nvcc = find_nvcc(arena);
    const char *problem =
        nvcc && nvcc_release(arena, nvcc)
            ? complaint(arena, (const char *[]){nvcc, "-E", "-x", "cu", "/dev/null", NULL})
            : NULL;
    if (problem)
        return WRONG("set NVCC_CCBIN to a g++ that this nvcc supports", "with %s, nvcc says: %s",
                     name, problem);
    return FINE("%s", path ? path : name);
}

static Diagnosis c_compiler(Arena *arena)
{
    const char *cure = unless_chosen(arena, "SIMTLAB_CC", install(arena, "gcc libc6-dev"));
    const char *chosen = variable_value("SIMTLAB_CC");
    const char *path = find_program(arena, chosen ? chosen : "cc");
    if (!path)
        return WRONG(cure, "not found");
    const char *problem =
        complaint(arena, (const char *[]){path, "-fsyntax-only", "-include", "stdio.h", "-x", "c",
                                          "/dev/null", NULL});
    return problem ? WRONG(cure, "%s: %s", path, problem) : FINE("%s", path);
}

static Diagnosis cache(Arena *arena)
{
    const char *cure = "set XDG_CACHE_HOME to a folder of your own, where programs can run";
    CacheEntry entry;
    Error error;
    if (!cache_entry_open(arena, 0, &entry, &error))
        return WRONG(cure, "%s", error.message);
    cache_entry_abandon(&entry);
    const char *folder = dirname(arena_format(arena, "%s", entry.folder));
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && disk.f_flag & ST_NOEXEC)
        return WRONG(cure, "%s is mounted noexec", folder);
    return FINE("%s", folder);
}

static Diagnosis scratch(Arena *arena)
{
    char *path = arena_format(arena, "%s/simtlab-XXXXXX", temporary_folder());
    const char *folder = temporary_folder();
    if (!mkdtemp(path))
        return WRONG("set TMPDIR to a folder that you can write in", "%s: %s", folder,
                     strerror(errno));
    rmdir(path);
    return FINE("%s", folder);
}

static Diagnosis library(Arena *arena, const char *name, const char *function, const char *package)
{
    void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    void *address = handle ? dlsym(handle, function) : NULL;
    Dl_info info;
    if (!address || !dladdr(address, &info))
        return WRONG(install(arena, package), "%s", dlerror());
    return FINE("%s", info.dli_fname);
}

static Diagnosis platform(Arena *arena)
{
    if (clc_not_built())
        return WRONG(arena_format(arena, "%s, and build simtlab afresh",
                                  install(arena, "clang-14 libclc-14 ocl-icd-opencl-dev")),
                     "this simtlab was built without it");
    const char *path = installed_path(arena, "lib/simtlab/libsimtlab_opencl.so");
    return access(path, R_OK) == 0 ? FINE("%s", path)
                                   : WRONG("install simtlab again", "cannot read %s", path);
}

static Diagnosis loader(Arena *arena)
{
    return library(arena, "libOpenCL.so.1", "clGetPlatformIDs", "ocl-icd-libopencl1");
}

static Diagnosis clang(Arena *arena)
{
    const char *cure = unless_chosen(arena, "SIMTLAB_CLANG", install(arena, "clang-14"));
    const char *path = clc_clang(arena);
    const char *version;
    if (!ask_program(arena, (const char *[]){path, "-dumpversion", NULL}, &version))
        return WRONG(cure, "cannot run %s", path);
    version = arena_text(arena, version, strcspn(version, "\n"));
    return strncmp(version, "14.", 3) == 0 ? FINE("%s, %s", path, version)
                                           : WRONG(cure, "%s is %s, not 14", path, version);
}

static Diagnosis libclc(Arena *arena)
{
    const char *cure = unless_chosen(arena, "SIMTLAB_LIBCLC", install(arena, "libclc-14"));
    const char *folder = clc_libclc_folder(arena);
    const char *file = arena_format(arena, "%s/nvptx64--nvidiacl.bc", folder);
    if (access(file, R_OK) != 0)
        return WRONG(cure, "cannot read %s", file);
    // Each release's files have the same names, and clang cannot read a later one's.
    const char *command[] = {clc_clang(arena),
                             "-cc1",
                             "-triple",
                             "nvptx64--nvidiacl",
                             "-emit-llvm-only",
                             "-mlink-builtin-bitcode",
                             file,
                             "-x",
                             "cl",
                             "/dev/null",
                             NULL};
    const char *problem = clang(arena).cure ? NULL : complaint(arena, command);
    return problem ? WRONG(cure, "%s", problem) : FINE("%s", folder);
}

static Diagnosis libarchive(Arena *arena)
{
    return library(arena, "libarchive.so.13", "archive_read_new", "libarchive13");
}

static Diagnosis slurm(Arena *arena)
{
    const char *path = find_program(arena, "sbatch");
    return path ? FINE("%s", path) : WRONG(install(arena, "slurm-client"), "sbatch is not found");
}

static const struct {
    const char *name, *purpose;
    bool is_optional;
    Diagnosis (*examine)(Arena *arena);
} NEEDS[] = {
    {"simtlab", "everything", false, own_files},
    {"scratch", "running programs", false, scratch},
    {"cache", "compiling", false, cache},
    {"nvcc", "compiling CUDA", false, cuda_compiler},
    {"g++", "compiling CUDA", false, host_compiler},
    {"cc", "plug-ins", false, c_compiler},
    {"OpenCL", "OpenCL", true, platform},
    {"ICD loader", "OpenCL programs", true, loader},
    {"clang", "compiling OpenCL C", true, clang},
    {"libclc", "compiling OpenCL C", true, libclc},
    {"libarchive", "CPUs' traces", true, libarchive},
    {"Slurm", "sweep --slurm", true, slurm},
};

int command_doctor(Options *options)
{
    expect_no_more(options);
    int status = 0;
    for (unsigned i = 0; i < COUNT_OF(NEEDS); i++) {
        Diagnosis found = NEEDS[i].examine(options->arena);
        const char *state = !found.cure ? "ok" : NEEDS[i].is_optional ? "optional" : "MISSING";
        printf("%-10s%-12s%s\n", state, NEEDS[i].name, found.text);
        if (found.cure)
            printf("%22sFor %s: %s\n", "", NEEDS[i].purpose, found.cure);
        status |= found.cure && !NEEDS[i].is_optional;
    }
    return status;
}
