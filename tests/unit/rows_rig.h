// Applies one instruction to rows of the rig's memory: 64 bits for each source, and for the result.
#ifndef TESTS_ROWS_RIG_H
#define TESTS_ROWS_RIG_H

#include "rig.h"

enum { FIELDS = 4, RESULT = 3 };

static inline const char *register_for(Type type, unsigned number)
{
    return TEXT("%%%c%u", TYPE_BITS[type] == 64 ? 'd' : TYPE_BITS[type] == 32 ? 'r' : 'h', number);
}

// A kernel's body, in which each thread does a row.
static inline const char *applied_to_rows(const char *mnemonic, Type to, Type from,
                                          unsigned sources)
{
    const char *loads = "mad.wide.u32 %d9, %t, 32, %base;";
    const char *operands = register_for(to, RESULT);
    for (unsigned i = 0; i < sources; i++) {
        loads = TEXT("%s ld.global.b%d %s, [%%d9+%u];", loads, TYPE_BITS[from],
                     register_for(from, i), 8 * i);
        operands = TEXT("%s, %s", operands, register_for(from, i));
    }
    return TEXT("%s %s %s; st.global.b%d [%%d9+24], %s;", loads, mnemonic, operands, TYPE_BITS[to],
                register_for(to, RESULT));
}

#endif
