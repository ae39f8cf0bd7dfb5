// The throttle of register virtualisation, for a whole core. A block's balance is what it may come
// to need beyond what it holds. One whose balance is free can finish, and takes what it likes; the
// others must leave enough for the favourite, which is the one of those with the least, and for the
// block that will follow it.
#ifndef POLICY_VIRTUAL_BALANCES_H
#define POLICY_VIRTUAL_BALANCES_H

#include "simtlab/mechanism.h"

// A warp is rechecked when its room changes, unless that stays at least this.
enum { PLENTY_OF_ROOM = 8 };

// One scheduler's file, and its part in the throttle.
typedef struct Balances Balances;

// The first is the mechanism's core.create, and the second is for each of its schedulers.
void *balances_create_ledger(const SimtlabSite *site);
Balances *balances_create(const SimtlabSite *site, unsigned size);

// A warp starts, ends, and leaves with its block.
void balances_claim(Balances *file, unsigned warp, unsigned registers);
void balances_drop_claim(Balances *file, unsigned warp, unsigned registers);
void balances_close_account(Balances *file, unsigned warp);
// A warp takes one register, or gives one back. Rooms change only at balances_share_out.
void balances_note_held(Balances *file, unsigned warp, bool takes);
void balances_share_out(Balances *file);

// The registers that a warp may take now.
unsigned balances_room(const Balances *file, unsigned warp);
// A bit for each warp of the favourite block. If none can finish, that is the oldest.
uint64_t balances_favoured(const Balances *file);

#endif
