// Reads one launch's trace: its code goes into what is known of its kernel, and the rest to a
// spool.
#ifndef FRONT_TRACE_KERNEL_H
#define FRONT_TRACE_KERNEL_H

#include "front/trace/sites.h"
#include "front/trace/spool.h"

typedef struct {
    // Hears of an instruction that cannot be timed in full. The mnemonic lasts as long as the code.
    void (*hear)(void *self, const Lines *lines, const char *mnemonic, const char *caveat);
    void *self;
} Caveats;

// `first` is the line after the header. The blocks are spooled in the order of the file.
bool read_blocks(Lines *lines, TraceHeader *header, char *first, TracedCode *code, Spool *spool,
                 Caveats caveats);

#endif
