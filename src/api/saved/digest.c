#include "api/saved/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"

uint64_t digest_of(uint64_t before, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, before);
}

Digester *digester_create(void)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        out_of_memory();
    XXH3_64bits_reset(state);
    return (Digester *)state;
}

void digester_add(Digester *digester, const void *bytes, size_t size)
{
    XXH3_64bits_update((XXH3_state_t *)digester, bytes, size);
}

uint64_t digester_end(Digester *digester)
{
    uint64_t digest = XXH3_64bits_digest((XXH3_state_t *)digester);
    XXH3_freeState((XXH3_state_t *)digester);
    return digest;
}
