// Where cores keep what no kernel can address, beyond all local memory. Caches see these addresses,
// and no values lie behind them.
#ifndef CORE_HIDDEN_MEMORY_H
#define CORE_HIDDEN_MEMORY_H

#include "exec/device_memory.h"

#define HIDDEN_AT(gibibytes) (LOCAL_START + ((uint64_t)(gibibytes) << 30))

#define SPILL_START HIDDEN_AT(1024)       // registers
#define CONTEXT_START HIDDEN_AT(1536)     // preempted blocks
#define DESCRIPTION_START HIDDEN_AT(1792) // launches that wait
#define LOG_START HIDDEN_AT(2048)         // of transactions
#define OVERFLOW_START HIDDEN_AT(8192)    // work items

#define CONTEXT_SPAN (DESCRIPTION_START - CONTEXT_START)

#endif
