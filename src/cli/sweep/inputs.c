// Hashes the files that decide a run, each once, and notices if one changes afterwards.
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/make_rule.h"
#include "cli/sweep/sweep.h"

enum { MOST_IN_FOLDER = 20000 };

// One round of mix lets a change in a word's top bit be cancelled by the next word.
static uint64_t mix_fully(uint64_t hash, uint64_t value)
{
    return mix(mix(mix(hash, value), 0), 0);
}

// Zero if the file cannot be read.
static uint64_t hash_contents(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size == 0)
        return 1; // one of the kernel's own files could keep a reader waiting
    FILE *file = fopen(path, "rbe");
    if (!file)
        return 0;
    uint64_t hash = 1;
    uint64_t words[4096];
    for (size_t bytes; (bytes = fread(words, 1, sizeof words, file)) > 0;) {
        memset((char *)words + bytes, 0, sizeof words - bytes);
        for (size_t i = 0; i * sizeof *words < bytes; i++)
            hash = mix_fully(hash, words[i]);
        hash = mix_fully(hash, bytes);
    }
    fclose(file);
    return hash;
}

static uint64_t stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    return mix(
        mix(mix(mix(0, status.st_ino), (uint64_t)status.st_size), (uint64_t)status.st_ctim.tv_sec),
        (uint64_t)status.st_ctim.tv_nsec);
}

static const Inputs *link_input(Hasher *hasher, const Inputs *inputs, const Input *input)
{
    Inputs *longer = NEW(hasher->arena, Inputs);
    *longer = (Inputs){input, inputs, hasher->compiling};
    return longer;
}

// Text has no path, so it never changes.
static const Inputs *with_text(Hasher *hasher, const Inputs *inputs, const char *text)
{
    Input *input = NEW(hasher->arena, Input);
    input->contents = mix_text(0, text);
    return link_input(hasher, inputs, input);
}

static const Inputs *with_file(Hasher *hasher, const Inputs *inputs, const char *path)
{
    Input *input = names_find(hasher->known, path, strlen(path));
    if (!input) {
        input = NEW(hasher->arena, Input);
        input->path = path;
        input->stamp = stamp_of(path);
        input->contents = hash_contents(path);
        names_set(hasher->known, path, strlen(path), input);
    }
    return link_input(hasher, inputs, input);
}

static const Inputs *with_tree(Hasher *hasher, const Inputs *inputs, const char *path,
                               const char *root, unsigned *seen)
{
    struct stat status;
    if (stat(path, &status) != 0 || (hasher->table && is_same_file(path, hasher->table)))
        return inputs;
    if (++*seen > MOST_IN_FOLDER)
        refuse("%s is an input of this sweep, and holds over %d files; name a smaller folder", root,
               MOST_IN_FOLDER);
    if (S_ISREG(status.st_mode))
        return with_file(hasher, with_text(hasher, inputs, path + strlen(root)), path);
    if (!S_ISDIR(status.st_mode) || (hasher->out && is_same_file(path, hasher->out)))
        return inputs;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0 && errno == ENOMEM)
        out_of_memory();
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            inputs = with_tree(hasher, inputs, path_from(hasher->arena, path, name), root, seen);
        free(entries[i]);
    }
    free(entries);
    return inputs;
}

const Inputs *with_input(Hasher *hasher, const Inputs *inputs, const char *path)
{
    unsigned seen = 0;
    return with_tree(hasher, inputs, path, path, &seen);
}

uint64_t hash_inputs(uint64_t hash, const Inputs *inputs)
{
    for (; inputs; inputs = inputs->next)
        hash = mix_fully(hash, inputs->input->contents);
    return hash;
}

const char *changed_input(const Inputs *inputs)
{
    for (; inputs; inputs = inputs->next) {
        const Input *input = inputs->input;
        if (input->path && stamp_of(input->path) != input->stamp &&
            hash_contents(input->path) != input->contents)
            return input->path;
    }
    return NULL;
}

// In a process of its own, since compiling changes the environment, and exits if it fails.
static const char *compile_apart(Arena *arena, const Config *config, const char *source)
{
    char *answer = mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fflush(NULL);
    pid_t compiler = answer == MAP_FAILED ? -1 : fork();
    if (compiler < 0)
        refuse("cannot start to compile %s: %s", source, strerror(errno));
    if (compiler == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        snprintf(answer, PATH_MAX, "%s", compile_cached(arena, config, source, true));
        _exit(0);
    }
    int status = -1;
    waitpid(compiler, &status, 0);
    const char *program = status == 0 ? arena_format(arena, "%s", answer) : NULL;
    munmap(answer, PATH_MAX);
    return program;
}

// nvcc puts temporary names in what it makes, so it is the sources that identify a program.
Built with_compiled(Hasher *hasher, const Inputs *inputs, const Config *config, const char *source)
{
    static const char *const VARIABLES[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
                                            "NVCC_CCBIN"};
    hasher->compiling = true;
    inputs = with_input(hasher, inputs, source);
    const char *program = compile_apart(hasher->arena, config, source);
    if (!program) {
        hasher->compiling = false;
        return (Built){0};
    }
    Words sources = rule_prerequisites(hasher->arena, arena_format(hasher->arena, "%s.d", program));
    PUSH(hasher->arena, sources, find_nvcc(hasher->arena));
    EACH (path, sources)
        inputs = with_input(hasher, inputs, *path);
    for (unsigned i = 0; i < COUNT_OF(VARIABLES); i++)
        inputs = with_text(hasher, inputs, getenv(VARIABLES[i]));
    hasher->compiling = false;
    return (Built){program, inputs};
}
