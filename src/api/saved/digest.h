// 64-bit XXH3, which is the same on every host and in every version.
#ifndef API_SAVED_DIGEST_H
#define API_SAVED_DIGEST_H

#include <stddef.h>
#include <stdint.h>

// Of these bytes, after those that gave `before`.
uint64_t digest_of(uint64_t before, const void *bytes, size_t size);

// For bytes that come in pieces of any size. The result is digest_of(0, ...) of them all.
typedef struct Digester Digester;

Digester *digester_create(void);
void digester_add(Digester *digester, const void *bytes, size_t size);
// Also frees it.
uint64_t digester_end(Digester *digester);

#endif
