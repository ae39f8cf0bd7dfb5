// The options of OpenCL 1.2's sections 5.6.4 and 5.6.5. No others reach clang.
#include <string.h>

#include "api/opencl/kernels/parts.h"

static const char SPACES[] = " \t\r\n\v\f";

static const char *const WITH_VALUE[] = {"-D", "-I"};

static const char *const FOR_BOTH[] = {
    "-cl-denorms-are-zero", "-cl-no-signed-zeros",   "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only", "-cl-fast-relaxed-math",
};

static const char *const FOR_COMPILING[] = {
    "-cl-single-precision-constant",
    "-cl-opt-disable",
    "-cl-mad-enable",
    "-cl-kernel-arg-info",
    "-cl-std=CL1.0",
    "-cl-std=CL1.1",
    "-cl-std=CL1.2",
    "-w",
    "-Werror",
};

// The first is OpenCL 1.0's, and every program has line information.
static const char *const WITHOUT_EFFECT[] = {"-cl-strict-aliasing", "-g"};

static bool is_among(const char *word, const char *const *list, size_t count)
{
    while (count-- > 0)
        if (strcmp(word, list[count]) == 0)
            return true;
    return false;
}

#define IS_AMONG(word, list) is_among(word, list, COUNT_OF(list))

// Double quotes keep spaces in a word, and a backslash keeps a quote or a space. Single quotes do
// so only round a whole value, since -DLETTER='a' needs its own. Moves *rest past the word.
static const char *read_word(Arena *arena, const char **rest, Error *error)
{
    const char *c = *rest;
    char *word = NEW_ARRAY(arena, char, strlen(c) + 1);
    char quote = '\0';
    for (char *end = word; *c && (quote || !strchr(SPACES, *c)); c++) {
        bool starts_value = !*word || IS_AMONG(word, WITH_VALUE);
        if (*c == '\\' && (c[1] == '"' || c[1] == ' '))
            *end++ = *++c;
        else if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || (*c == '\'' && starts_value)))
            quote = *c;
        else
            *end++ = *c;
    }
    if (quote)
        error_set(error, ERROR_REFUSED, "a quote is not closed in the option %s", *rest);
    *rest = c;
    return quote ? NULL : word;
}

static bool split(Arena *arena, const char *rest, Words *words, Error *error)
{
    while (*(rest += strspn(rest, SPACES))) {
        const char *word = read_word(arena, &rest, error);
        if (!word)
            return false;
        PUSH(arena, *words, word);
    }
    return true;
}

// The options for arithmetic are permissions, which a linker need not use.
static bool read_link_options(Words given, ClcKind *kind, Error *error)
{
    bool passes_options_on = false;
    for (unsigned i = 0; i < given.count; i++) {
        const char *word = given.items[i];
        if (strcmp(word, "-create-library") == 0)
            *kind = CLC_LIBRARY;
        else if (strcmp(word, "-enable-link-options") == 0)
            passes_options_on = true;
        else if (!IS_AMONG(word, FOR_BOTH) && strcmp(word, "-cl-no-signed-zeroes") != 0)
            return REFUSE(error, "'%s' is not one of OpenCL 1.2's options for linking", word);
    }
    return !passes_options_on || *kind == CLC_LIBRARY ||
           REFUSE(error, "-enable-link-options needs -create-library");
}

bool clc_read_options(Arena *arena, const ClcTarget *target, const ClcRequest *request,
                      Words *words, ClcKind *kind, Error *error)
{
    Words given = {0};
    *kind = request->kind;
    if (!split(arena, request->options ? request->options : "", &given, error))
        return false;
    if (request->input_count)
        return read_link_options(given, kind, error);
    for (unsigned i = 0; i < given.count; i++) {
        const char *word = given.items[i];
        if (strncmp(word, "-D", 2) == 0 || strncmp(word, "-I", 2) == 0) {
            const char *value = word[2] ? word + 2 : ++i < given.count ? given.items[i] : "";
            if (!*value)
                return REFUSE(error, "%s needs a value", word);
            PUSH(arena, *words, arena_format(arena, "%.2s%s", word, value));
        } else if (IS_AMONG(word, FOR_BOTH) || IS_AMONG(word, FOR_COMPILING) ||
                   (target->rounds_division &&
                    strcmp(word, "-cl-fp32-correctly-rounded-divide-sqrt") == 0)) {
            PUSH(arena, *words, word);
        } else if (!IS_AMONG(word, WITHOUT_EFFECT)) {
            return REFUSE(error, "'%s' is not an option of OpenCL 1.2 that this device has", word);
        }
    }
    return true;
}

bool simtlab_clc_takes_options(const Device *device, const char *options)
{
    Arena *arena = arena_create();
    ClcKind kind;
    Error error;
    bool takes = clc_read_options(arena, simtlab_clc_target(device),
                                  &(ClcRequest){.options = options}, &(Words){0}, &kind, &error);
    arena_destroy(arena);
    return takes;
}
