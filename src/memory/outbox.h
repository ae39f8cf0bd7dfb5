// A GPU's parts are dealt into shards, which different host threads may run at once. What a part
// then sends to another shard waits in its own shard's outbox until the window has ended.
#ifndef MEMORY_OUTBOX_H
#define MEMORY_OUTBOX_H

#include "base/team.h"
#include "memory/mailbox.h"

enum { MOST_SHARDS = MOST_TEAM_JOBS };

typedef struct {
    Mailbox *to;
    Message message;
} Letter;

typedef struct {
    Arena *arena;
    unsigned shard, shards;
    bool holds;        // while other shards may be running
    uint64_t occupied; // a bit for each shard that it has letters for
    ARRAY(Letter) letters[MOST_SHARDS];
} Outbox;

// Parts are numbered with the cores first, and then the partitions. The dispatcher and the bridge
// go with part zero.
static inline void outbox_post(Outbox *outbox, unsigned part, Mailbox *to, Message message)
{
    unsigned shard = outbox->holds ? part % outbox->shards : outbox->shard;
    if (shard == outbox->shard) {
        mailbox_post(to, message);
        return;
    }
    if (!(outbox->occupied & simtlab_bit(shard)))
        outbox->letters[shard].count = 0;
    outbox->occupied |= simtlab_bit(shard);
    PUSH(outbox->arena, outbox->letters[shard], (Letter){to, message});
}

static inline void outbox_deliver(const Outbox *outbox, unsigned shard)
{
    if (outbox->occupied & simtlab_bit(shard))
        EACH (letter, outbox->letters[shard])
            mailbox_post(letter->to, letter->message);
}

#endif
