// GPGPU-Sim's files are command lines, and its network's are BookSim's assignments.
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/gpgpusim/gpgpusim.h"
#include "base/gpgpusim/import.h"
#include "base/text.h"

#define SPACES " \t\n\v\f"
enum { MOST_FILES = 16, MOST_OPTIONS = 4096, LONGEST_QUOTATION = 4096 };

// Earlier versions' names, and the right spelling of one that never had it.
static const char *const SYNONYMS[][2] = {
    {"adaptive_volta_cache_config", "adaptive_cache_config"},
    {"adpative_volta_cache_config", "adaptive_cache_config"},
    {"arbiter_algo", "icnt_arbiter_algo"},
    {"cache_write_ratio", "l1_cache_write_ratio"},
    {"dram_sched_queue_size", "frfcfs_dram_sched_queue_size"},
    {"dual_bus_interface", "dram_dual_bus_interface"},
    {"inct_in_buffer_limit", "icnt_in_buffer_limit"},
    {"inct_out_buffer_limit", "icnt_out_buffer_limit"},
    {"inct_subnets", "icnt_subnets"},
    {"ptx_opcode_latency_tesnor", "ptx_opcode_latency_tensor"},
    {"rop_latency", "l2_rop_latency"},
};

typedef struct {
    const char *at, *comment;
    unsigned line;
} Cursor;

// Passes spaces and comments, and returns whether there is more.
static bool skip_blanks(Cursor *cursor)
{
    for (;;) {
        if (has_prefix(cursor->at, cursor->comment))
            cursor->at = strchrnul(cursor->at, '\n');
        if (!*cursor->at || !strchr(SPACES, *cursor->at))
            return *cursor->at;
        cursor->line += *cursor->at++ == '\n';
    }
}

static const char *next_word(Arena *arena, Cursor *cursor, const char *endings)
{
    const char *start = cursor->at;
    while (*cursor->at && !strchr(endings, *cursor->at) && !has_prefix(cursor->at, cursor->comment))
        cursor->at++;
    return arena_text(arena, start, (size_t)(cursor->at - start));
}

static bool is_option(const char *text)
{
    return text[0] == '-' && isalpha((unsigned char)text[1]);
}

bool is_gpgpusim_file(const char *path, const char *text)
{
    Cursor cursor = {text, "#", 1};
    skip_blanks(&cursor);
    return *cursor.at == '-' || has_suffix(path, "gpgpusim.config");
}

const char *path_beside(Import *import, const char *file, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(file, '/');
    return arena_format(import->arena, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
}

// Empty, if the file cannot be read.
static const char *text_of(Import *import, const char *path)
{
    if (import->failed)
        return "";
    const char *text = read_settings_file(import->arena, path, import->error);
    import->failed = !text;
    return text ? text : "";
}

static Option *start_option(Import *import, Cursor *cursor, const char *path, const char *endings)
{
    Option *option = NEW(import->arena, Option);
    *option = (Option){.file = path, .line = cursor->line, .value = ""};
    option->name = option->spelling = next_word(import->arena, cursor, endings);
    PUSH(import->arena, import->options, option);
    if (import->options.count > MOST_OPTIONS)
        option_refuse(import, option, "follows %d other options, which is too many", MOST_OPTIONS);
    return option;
}

static const char *usual_name(const char *spelling)
{
    const char *prefix = strncasecmp(spelling, "-gpgpu_", strlen("-gpgpu_")) == 0 ? "-gpgpu_" : "-";
    const char *name = spelling + strlen(prefix);
    for (unsigned i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (strcasecmp(name, SYNONYMS[i][0]) == 0)
            return SYNONYMS[i][1];
    return name;
}

// A quotation can run over several lines, with comments between them.
static void read_quotation(Import *import, Cursor *cursor, Option *option)
{
    char value[LONGEST_QUOTATION];
    size_t length = 0;
    cursor->at++;
    while (length < sizeof value && skip_blanks(cursor) && *cursor->at != '"' &&
           !(length && is_option(cursor->at)))
        length += (size_t)snprintf(value + length, sizeof value - length, "%s%s", length ? " " : "",
                                   next_word(import->arena, cursor, SPACES "\""));
    option->value = arena_text(import->arena, value, smaller(length, sizeof value - 1));
    if (length >= sizeof value)
        option_refuse(import, option, "has a quotation of %zu bytes or more", sizeof value);
    else if (*cursor->at == '"')
        cursor->at++;
    else
        option_refuse(import, option, "has a quotation that is never closed");
}

// A switch may have no value, which turns it on.
static void read_value(Import *import, Cursor *cursor, Option *option)
{
    bool more = skip_blanks(cursor);
    if (!more && cursor->line == option->line)
        option_refuse(import, option, "has no value; is the file cut short?");
    else if (*cursor->at == '"')
        read_quotation(import, cursor, option);
    else if (more && !is_option(cursor->at))
        option->value = next_word(import->arena, cursor, SPACES);
}

void read_gpgpusim_file(Import *import, const char *path, const char *text)
{
    Cursor cursor = {text ? text : text_of(import, path), "#", 1};
    while (!import->failed && skip_blanks(&cursor)) {
        Option *option = start_option(import, &cursor, path, SPACES);
        if (!is_option(option->spelling)) {
            option_refuse(import, option, "is not an option, such as -gpgpu_n_clusters 80");
            return;
        }
        option->name = usual_name(option->spelling);
        read_value(import, &cursor, option);
        if (strcasecmp(option->name, "config") != 0)
            continue;
        option->taken = true;
        const char *other = path_beside(import, path, option->value);
        if (!*option->value || access(other, R_OK) != 0)
            option_refuse(import, option, "names '%s', which cannot be read", other);
        if (++import->included > MOST_FILES)
            option_refuse(import, option,
                          "makes over %d files, as if they included one another for ever",
                          MOST_FILES);
        read_gpgpusim_file(import, other, NULL);
    }
}

static bool passes(Cursor *cursor, char mark)
{
    return skip_blanks(cursor) && *cursor->at++ == mark;
}

void read_booksim_file(Import *import, const char *path)
{
    Cursor cursor = {text_of(import, path), "//", 1};
    while (!import->failed && skip_blanks(&cursor)) {
        Option *option = start_option(import, &cursor, path, SPACES "=");
        option->name = arena_format(import->arena, "icnt:%s", option->spelling);
        if (passes(&cursor, '=') && skip_blanks(&cursor))
            option->value =
                next_word(import->arena, &cursor, *cursor.at == '{' ? ";\n" : SPACES ";");
        if (!*option->spelling || !*option->value || !passes(&cursor, ';'))
            option_refuse(import, option, "is not of the form NAME = VALUE;");
    }
}
