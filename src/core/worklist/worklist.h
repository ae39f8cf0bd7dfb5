// A launch's hardware worklist (Kim and Batten, MICRO 2014). worklist.c has each core's banks, and
// redistribution.c the network between them, which also finds when the work is done.
#ifndef CORE_WORKLIST_WORKLIST_H
#define CORE_WORKLIST_WORKLIST_H

#include "core/worklist/item_banks.h"

enum { LARGEST_DELIVERY = 256 };

// What a core tells the network whenever it changes.
typedef struct {
    int surplus[ROUNDS];
    unsigned heard;  // orders, so far
    unsigned blocks; // that have started on it, so far
    bool is_busy;    // it has items for this round, or a warp that is not waiting for one
    bool has_later;  // items, for the next round
    bool has_waiting;
} CoreState;

typedef enum { ORDER_GIVE, ORDER_TAKE, ORDER_NEXT_ROUND, ORDER_FINISH } OrderKind;

// A core is sent no other until it has said that it has heard this one.
typedef struct {
    Client client; // first
    struct Banks *banks;
    OrderKind kind;
    Round round;
    unsigned taker, count;
    unsigned blocks; // that it had had, when it was found to be idle
    uint32_t items[LARGEST_DELIVERY];
} Order;

// The network's view of one core.
typedef struct {
    Core *core; // NULL until it is sent a block
    CoreState state;
    unsigned orders_sent;
    Order order;
} Member;

typedef struct Worklist {
    Member *members;
    unsigned member_count, width;
    uint64_t fewest_blocks;
} Worklist;

typedef struct {
    Pool *pool;
    Worklist *list;
    unsigned core;
    CoreState state;
} Report;

// In redistribution.c.
Worklist *worklist_create(const Core *core, const Grid *grid);
// The pool, of Report, is the core's own.
void redistribution_report(Core *core, Worklist *list, Pool *reports, CoreState state);
// The core has put items in this member's order.
void redistribution_deliver(Core *core, const Worklist *list, Member *taker);

#endif
