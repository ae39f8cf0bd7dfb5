// Parameters, and the files that set them.
#include <stdlib.h>
#include <unistd.h>

#include "rig.h"

static Error error;

static Config *from_text(const char *text)
{
    char path[] = "/tmp/simtlab-test-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    Config *config = config_create(lasting_arena());
    bool valid = config_load(config, path, &error) && config_check(config, &error);
    unlink(path);
    return valid ? config : NULL;
}

static void expect_same(const Config *a, const Config *b)
{
    for (unsigned i = 0; i < registry()->parameter_count; i++) {
        const SimtlabParameter *parameter = registry()->parameters[i];
        cr_expect_str_eq(config_text(a, parameter), config_text(b, parameter), "%s",
                         parameter->key);
    }
}

Test(config, a_file_starts_from_its_base_however_it_was_saved)
{
    const char *const texts[] = {
        "base = gtx480\n[l1]\nsize = 32KiB\n",
        "\xef\xbb\xbf; mine\r\nBASE=GTX480 # old\r\n\r\n[ L1 ]\r\n\tsize\t=\t\"32 kib\"\r\n",
        "l1.size: 0x8000\r  base = 'gtx480'",
    };
    for (unsigned i = 0; i < COUNT_OF(texts); i++) {
        const Config *config = from_text(texts[i]);
        cr_assert(config, "%s", error.message);
        EXPECT_EQ(simtlab_setting(config, "l1.size"), 32768);
        EXPECT_EQ(simtlab_setting(config, "core.count"), 15);
    }
}

Test(config, mistakes_are_named_with_their_line_and_the_nearest_right_answer)
{
    static const char *const CASES[][2] = {
        {"[l1]\nsizee = 1", ":2: unknown key 'l1.sizee'; did you mean 'l1.size'?"},
        {"warp.scheduler = gt0", "did you mean 'gto'?"},
        {"base = v1000", "did you mean 'v100'?"},
        {"l1.size = 32KB", "KiB, MiB or GiB"},
        {"core.count = 0", "from 1 to 4096"},
        {"core.count = -1", "whole number"},
        {"core.count = 99999999999999999999", "whole number"},
        {"shared.banks = 24", "power of two"},
        {"core.count = 1\n[core]\ncount = 2", ":3: core.count is already set on line 1"},
        {"core.count", ":1: expected [section] or key = value"},
        {"format = 2", "reads format 1"},
        {"", "sets nothing"},
        {"l1.size = 1000", "l1.size = 1000\n  l1.ways = 16"},
        {"l2.size = 64KiB", "memory.partitions = 32"},
        {"sim.window = 29", "l1.latency = 28"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect_null(from_text(CASES[i][0]), "%s", CASES[i][0]);
        expect_text(error.message, CASES[i][1]);
    }
}

Test(config, every_preset_survives_being_written_and_read)
{
    Words presets = preset_names(lasting_arena());
    cr_assert_geq(presets.count, 3);
    EACH (preset, presets) {
        const Config *config = rig_for("%s sim.functional=true", *preset)->config;
        char *text = NULL;
        size_t size;
        FILE *file = open_memstream(&text, &size);
        config_write(config, file, true);
        fclose(file);
        const Config *again = from_text(text);
        cr_assert(again, "%s", error.message);
        expect_same(config, again);
        free(text);
    }
}
