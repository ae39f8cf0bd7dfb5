// Configurations, GPGPU-Sim's and our own, with the other files that they name.
#include "fuzz.h"

bool fuzz_config(Arena *arena, Bytes input)
{
    static const char *const FILES[] = {"gpu", "net.icnt", "more.config", "trace.config"};
    write_texts(arena, input, FILES, COUNT_OF(FILES));
    Config *config = config_create(arena);
    Error error;
    return config_load(config, FILES[0], &error) && config_check(config, &error);
}
