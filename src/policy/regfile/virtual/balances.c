// The throttle of virtual.c. Each scheduler has its own file, but a block with barriers needs them
// all, so they favour the same block.
#include "policy/regfile/virtual/balances.h"

// A block's share of one file.
typedef struct {
    uint64_t warps;
    unsigned claim, held, room;
} Account;

typedef struct {
    Balances *files;
    unsigned file_count;
    unsigned *by_age, resident; // blocks
    unsigned *warp_counts;      // of each block
    unsigned favourite, next;
    bool has_changed;
} Ledger;

struct Balances {
    Ledger *ledger;
    SimtlabStage *stage;
    const SimtlabGroups *groups;
    Account *accounts; // by block
    unsigned free;
    unsigned block_of[SIMTLAB_MAX_SLOTS];
};

void *balances_create_ledger(const SimtlabSite *site)
{
    const SimtlabCore *core = site->core;
    Ledger *ledger = simtlab_allocate(site->arena, 1, sizeof *ledger);
    *ledger = (Ledger){
        simtlab_allocate(site->arena, core->schedulers, sizeof(Balances)),
        core->schedulers,
        .by_age = simtlab_allocate(site->arena, core->block_count, sizeof(unsigned)),
        .warp_counts = simtlab_allocate(site->arena, core->block_count, sizeof(unsigned)),
    };
    return ledger;
}

Balances *balances_create(const SimtlabSite *site, unsigned size)
{
    Ledger *ledger = site->core_state;
    Balances *file = &ledger->files[site->scheduler];
    *file = (Balances){ledger, site->stage, site->groups,
                       simtlab_allocate(site->arena, site->core->block_count, sizeof(Account)),
                       .free = size};
    return file;
}

void balances_claim(Balances *file, unsigned warp, unsigned registers)
{
    Ledger *ledger = file->ledger;
    unsigned block = file->block_of[warp] = simtlab_block_of(file->groups, warp);
    if (ledger->warp_counts[block]++ == 0)
        ledger->by_age[ledger->resident++] = block;
    file->accounts[block].warps |= simtlab_bit(warp);
    file->accounts[block].claim += registers;
    ledger->has_changed = true;
}

void balances_drop_claim(Balances *file, unsigned warp, unsigned registers)
{
    file->accounts[file->block_of[warp]].claim -= registers;
    file->ledger->has_changed = true;
}

void balances_close_account(Balances *file, unsigned warp)
{
    Ledger *ledger = file->ledger;
    unsigned block = file->block_of[warp];
    file->accounts[block].warps &= ~simtlab_bit(warp);
    if (--ledger->warp_counts[block] > 0)
        return;
    unsigned kept = 0;
    for (unsigned i = 0; i < ledger->resident; i++)
        if (ledger->by_age[i] != block)
            ledger->by_age[kept++] = ledger->by_age[i];
    ledger->resident = kept;
    ledger->has_changed = true;
}

void balances_note_held(Balances *file, unsigned warp, bool takes)
{
    file->free += takes ? -1U : 1U;
    file->accounts[file->block_of[warp]].held += takes ? 1U : -1U;
    file->ledger->has_changed = true;
}

static unsigned excess(unsigned amount, unsigned over)
{
    return amount > over ? amount - over : 0;
}

static unsigned balance_in(const Balances *file, unsigned block)
{
    return excess(file->accounts[block].claim, file->accounts[block].held);
}

// Over all files, or UINT32_MAX if it cannot be sure of finishing.
static unsigned balance_of(const Ledger *ledger, unsigned block)
{
    unsigned total = 0;
    for (const Balances *file = ledger->files; file < ledger->files + ledger->file_count; file++) {
        if (balance_in(file, block) > file->free)
            return UINT32_MAX;
        total += balance_in(file, block);
    }
    return total;
}

// Of the others, the block with the least balance.
static unsigned next_favourite(const Ledger *ledger)
{
    unsigned next = ledger->favourite;
    unsigned least = UINT32_MAX;
    for (unsigned i = 0; i < ledger->resident; i++) {
        unsigned total = 0;
        for (unsigned f = 0; f < ledger->file_count; f++)
            total += balance_in(&ledger->files[f], ledger->by_age[i]);
        if (total < least && ledger->by_age[i] != ledger->favourite) {
            least = total;
            next = ledger->by_age[i];
        }
    }
    return next;
}

static void set_rooms(const Ledger *ledger, unsigned block, bool is_new_favourite)
{
    bool is_free = block == ledger->favourite || balance_of(ledger, block) != UINT32_MAX;
    for (Balances *file = ledger->files; file < ledger->files + ledger->file_count; file++) {
        Account *account = &file->accounts[block];
        unsigned kept = is_free ? 0 : balance_in(file, ledger->favourite);
        // A favourite whose warps have mostly ended will not give back enough for the next.
        unsigned for_next =
            excess(balance_in(file, ledger->next), file->accounts[ledger->favourite].held);
        if (!is_free && block != ledger->next && for_next > kept)
            kept = for_next;
        unsigned before = account->room;
        account->room = excess(file->free, kept);
        bool is_short = before < PLENTY_OF_ROOM || account->room < PLENTY_OF_ROOM;
        if (is_new_favourite || (is_short && account->room != before))
            SIMTLAB_EACH_BIT (warp, account->warps)
                simtlab_recheck(file->stage, warp);
    }
}

void balances_share_out(Balances *file)
{
    Ledger *ledger = file->ledger;
    if (!ledger->has_changed)
        return;
    ledger->has_changed = false;
    unsigned before = ledger->favourite;
    unsigned least = UINT32_MAX;
    ledger->favourite = ledger->by_age[0];
    for (unsigned i = 0; i < ledger->resident; i++) {
        unsigned balance = balance_of(ledger, ledger->by_age[i]);
        if (balance < least) {
            least = balance;
            ledger->favourite = ledger->by_age[i];
        }
    }
    ledger->next = next_favourite(ledger);
    for (unsigned i = 0; i < ledger->resident; i++)
        set_rooms(ledger, ledger->by_age[i],
                  ledger->by_age[i] == ledger->favourite && ledger->favourite != before);
}

unsigned balances_room(const Balances *file, unsigned warp)
{
    return file->accounts[file->block_of[warp]].room;
}

uint64_t balances_favoured(const Balances *file)
{
    return file->accounts[file->ledger->favourite].warps;
}
