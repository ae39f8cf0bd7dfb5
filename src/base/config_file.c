// Reads and writes configurations as INI files.
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/config.h"
#include "base/gpgpusim/gpgpusim.h"
#include "base/ini_file.h"
#include "base/text.h"

#define PRESET_FOLDER "share/simtlab/gpus"
enum { DEEPEST_BASE = 16 };

SIMTLAB_TEXT(gpu_name, "gpu.name", DEFAULT_GPU, "Short name, as statistics record it");
SIMTLAB_TEXT(gpu_checked, "gpu.checked", "latencies and bandwidths of this card",
             "The measurements that it was compared with; a file does not inherit this");

typedef struct {
    const char *key, *value;
    unsigned line;
    const SimtlabParameter *parameter; // NULL if the key is no parameter's
} Setting;

typedef ARRAY(Setting) Settings;

static bool read_settings(Arena *arena, const char *path, const char *text, Settings *settings,
                          Error *error)
{
    IniEntries entries = {0};
    if (!ini_read_text(arena, path, text, INI_SETTINGS, &entries, error))
        return false;
    if (entries.count == 0)
        return REFUSE(error, "%s sets nothing; start it with: base = " DEFAULT_GPU, path);
    EACH (entry, entries) {
        const char *key =
            arena_format(arena, "%s%s%s", entry->section, *entry->section ? "." : "", entry->name);
        const SimtlabParameter *parameter = find_parameter(key);
        EACH (earlier, *settings)
            if (earlier->parameter == parameter && strcasecmp(earlier->key, key) == 0)
                return REFUSE(error, "%s:%u: %s is already set on line %u", path, entry->line, key,
                              earlier->line);
        PUSH(arena, *settings,
             (Setting){key, ini_unquoted(arena, entry->value), entry->line, parameter});
    }
    return true;
}

static int is_preset(const struct dirent *entry)
{
    return has_suffix(entry->d_name, ".ini");
}

Words preset_names(Arena *arena)
{
    Words names = {0};
    struct dirent **entries = NULL;
    int count = scandir(installed_path(arena, PRESET_FOLDER), &entries, is_preset, alphasort);
    if (count < 0 && errno == ENOMEM)
        out_of_memory();
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        PUSH(arena, names, arena_text(arena, file, strlen(file) - strlen(".ini")));
        free(entries[i]);
    }
    free(entries);
    return names;
}

// A preset's name wins over a file's. A relative path starts from `folder`.
static const char *locate(Arena *arena, const char *gpu, const char *folder, Error *error)
{
    Words presets = preset_names(arena);
    Nearest nearest = {.word = gpu};
    EACH (preset, presets) {
        if (strcasecmp(*preset, gpu) == 0)
            return installed_path(arena, arena_format(arena, PRESET_FOLDER "/%s.ini", *preset));
        nearest_consider(&nearest, *preset);
    }
    const char *path = folder && *gpu != '/' ? arena_format(arena, "%s/%s", folder, gpu) : gpu;
    if (access(path, F_OK) == 0 || strpbrk(gpu, "/.") || !nearest.best)
        return path;
    error_set(error, ERROR_REFUSED, "unknown GPU '%s'; did you mean '%s'? The presets are:", gpu,
              nearest.best);
    EACH (preset, presets)
        error_append(error, " %s", *preset);
    return NULL;
}

// A file that does not name its GPU gives it the file's own name. GPGPU-Sim's all have one name, so
// they go by their folder's.
static void name_after_file(Config *config, Arena *arena, const char *path)
{
    char *name = basename(arena_format(arena, "%s", path));
    char *whole = strcmp(name, "gpgpusim.config") == 0 ? realpath(path, NULL) : NULL;
    if (whole)
        name = basename(dirname(arena_format(arena, "%s", whole)));
    else if (has_suffix(name, ".ini") || has_suffix(name, ".config"))
        *strrchr(name, '.') = '\0';
    free(whole);
    Error unusable;
    if (!config_set(config, gpu_name.key, name, &unusable))
        config_set(config, gpu_name.key, "custom", &unusable);
}

const char *value_from_folder(Arena *arena, const char *key, const char *value, const char *folder)
{
    const SimtlabParameter *parameter = find_parameter(key);
    bool is_relative = parameter && parameter->kind == SIMTLAB_KIND_PATH && *value &&
                       *value != '/' && strcasecmp(value, "none") != 0;
    return is_relative ? arena_format(arena, "%s/%s", folder, value) : value;
}

static bool apply(Config *config, const Setting *setting, Error *error)
{
    if (strcasecmp(setting->key, "base") == 0)
        return true;
    if (strcasecmp(setting->key, "format") != 0)
        return config_set(config, setting->key, setting->value, error);
    uint64_t format;
    if (parse_quantity(setting->value, &format) && format == CONFIG_FORMAT)
        return true;
    return REFUSE(error, "this simtlab reads format %d, not %s", CONFIG_FORMAT, setting->value);
}

static bool load(Config *config, Arena *arena, const char *gpu, const char *folder, unsigned depth,
                 Error *error)
{
    const char *path = locate(arena, gpu, folder, error);
    const char *text = path ? read_settings_file(arena, path, error) : NULL;
    if (!text)
        return false;
    if (is_gpgpusim_file(path, text)) {
        if (!gpgpusim_load(config, arena, path, text, error))
            return false;
        name_after_file(config, arena, path);
        return config_set(config, gpu_checked.key, NOT_CHECKED, error);
    }
    Settings settings = {0};
    if (!read_settings(arena, path, text, &settings, error))
        return false;

    const char *here = dirname(arena_format(arena, "%s", path));
    EACH (setting, settings) {
        if (strcasecmp(setting->key, "base") != 0)
            continue;
        if (depth == DEEPEST_BASE)
            return REFUSE(error, "%s:%u: the files' bases form a loop, or nest over %d deep", path,
                          setting->line, DEEPEST_BASE);
        if (!load(config, arena, setting->value, here, depth + 1, error)) {
            if (depth == 0)
                error_prefix(error, "%s:%u: ", path, setting->line);
            return false;
        }
    }
    name_after_file(config, arena, path);
    if (!config_set(config, gpu_checked.key, NOT_CHECKED, error))
        return false;
    EACH (setting, settings) {
        setting->value = value_from_folder(arena, setting->key, setting->value, here);
        if (!apply(config, setting, error)) {
            error_prefix(error, "%s:%u: ", path, setting->line);
            return false;
        }
    }
    return true;
}

bool config_load(Config *config, const char *gpu, Error *error)
{
    Arena *arena = arena_create();
    bool loaded = load(config, arena, gpu, NULL, 0, error);
    arena_destroy(arena);
    return loaded;
}

void config_write(const Config *config, FILE *file, bool with_help)
{
    fprintf(file, "format = %d\n", CONFIG_FORMAT);
    const char *previous = "";
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const SimtlabParameter *parameter = registry()->parameters[i];
        const char *key = parameter->key;
        int section = (int)strcspn(key, ".");
        if (strncmp(previous, key, (size_t)section + 1) != 0)
            fprintf(file, "\n[%.*s]\n", section, key);
        previous = key;

        const char *text = config_text(config, parameter);
        bool is_path = parameter->kind == SIMTLAB_KIND_PATH && *text == '/';
        int width = fprintf(file, is_path ? "%s = \"%s\"" : "%s = %s", key + section + 1, text);
        if (with_help)
            fprintf(file, "%*s ; %s", width < 28 ? 28 - width : 0, "", parameter->help);
        if (with_help && *parameter->unit)
            fprintf(file, " (%s)", parameter->unit);
        fputc('\n', file);
    }
}
