// The values of transactions. A thread's loads are logged with what they found, and its stores go
// only to a log. It commits if memory still has those values, and otherwise forgets it all.
#ifndef EXEC_TRANSACTIONS_H
#define EXEC_TRANSACTIONS_H

#include "exec/exec.h"
#include "simtlab/transactions.h"

enum { WORD_BYTES = 4 };

// Some bytes of one aligned word.
typedef struct {
    uint64_t word;
    uint8_t *place; // of its first byte on the host, which it need not have
    uint8_t value[WORD_BYTES];
    uint8_t bytes; // a bit for each
} LogEntry;

typedef ARRAY(LogEntry) Log;

// A fault is real only if the thread's reads turn out to be valid.
typedef struct {
    const Instruction *instruction;
    uint64_t address;
    ErrorKind kind;
    const char *problem;
} Misstep;

// One thread's present try at a transaction.
typedef struct {
    Log logs[2]; // by SimtlabLog
    Log undo;    // what its local memory had
    uint64_t jumps, patience;
    Misstep misstep;
    uint64_t first_read; // by the timers of tm.model, or zero
    bool saw_change;     // since then, by those
} Attempt;

struct SimtlabLogs {
    SimtlabLanes open;
    SimtlabLanes faulty, expired; // these only make their way to the commit
    unsigned capacity;
    uint64_t first_patience;
    // Optional. It hears of each word as it is read from memory.
    void (*reading)(void *reader, Attempt *attempt, uint64_t word);
    void *reader;
    Attempt attempts[];
};

// False after a fault. On a core, a begin or a commit is left for the core to settle.
bool transaction_execute(Warp *warp, const Instruction *instruction, SimtlabLanes lanes);
void transaction_admit(Warp *warp, const Instruction *begin, SimtlabLanes lanes,
                       SimtlabLanes admitted);
// False if the lane is in no transaction. Otherwise its first misstep is kept for the commit.
bool transaction_excuses(Warp *warp, unsigned lane, Misstep misstep);
// The `valid` lanes have had their writes made. False after a fault.
bool transaction_finish(Warp *warp, const Instruction *commit, SimtlabLanes lanes,
                        SimtlabLanes valid);

// In logs.c. The access has its addresses. Only a load has global lanes left to perform.
void logged_access_begin(Access *access, SimtlabLanes lanes);
void logged_load_perform(Access *access, SimtlabLanes lanes);
bool entry_is_current(const LogEntry *entry);
void entry_write(const LogEntry *entry);

#endif
