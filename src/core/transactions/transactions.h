// A core's part in transactions, shared by transactions.c, which admits warps and writes their
// logs, and commit.c, which commits them.
#ifndef CORE_TRANSACTIONS_TRANSACTIONS_H
#define CORE_TRANSACTIONS_TRANSACTIONS_H

#include "core/pipeline.h"
#include "memory/commit.h"

typedef struct Commit Commit;

enum { ROW_WRITTEN, ROW_FETCHED }; // the tags of its logs' transfers

// A warp slot's.
typedef struct Transactor {
    Client client; // first; woken when the GPU's turn comes to it
    WarpSlot *warp;
    struct Transactor *next; // waiting for a place in the core, and then for that turn
    Event waits_at;          // its begin or its commit
    uint64_t since;
    bool has_place;
    SimtlabLanes unfinished; // lanes that have come to a begin, and have yet to commit
    unsigned rows[2];        // of each log, that its present attempts have written
    Commit *commit;
} Transactor;

struct TransactionUnit {
    Core *core;
    const SimtlabTransactionHooks *model;
    void *resolver;
    unsigned free_places, latency;
    Transactor *transactors; // by warp, within the core
    Transactor *first_waiting, *last_waiting;
    SimtlabSpills **logs; // by scheduler
};

static inline bool is_serial(const TransactionUnit *unit)
{
    return !unit->model->history.create;
}

// In transactions.c. The first is for an effect.
CommitOrder *commit_order(const Core *core);
SimtlabSpillRange log_row(const Transactor *transactor, SimtlabLog log, unsigned row);
// The commit is over, and these of its lanes passed.
void transaction_ended(Transactor *transactor, SimtlabLanes valid);

// In commit.c.
void commit_start(Transactor *transactor);
void commit_row_fetched(Commit *commit);

#endif
