// Follows each lane through its warp's records. A lane's next record is the next whose mask has it:
// it runs that instruction when it gets there, and its guard fails at each one on the way.
#include "exec/replay/replay.h"

#include "exec/texture/texels.h"
#include "simtlab/paths.h"

// Lanes with the same next record.
typedef struct {
    uint64_t at;
    uint32_t pc;
    SimtlabLanes lanes;
} Strand;

typedef struct {
    const Replay *replay;
    Arena *arena;
    SpoolWindows windows;
    uint64_t end;
    unsigned strand_count;
    Strand strands[WARP_SIZE];
    SimtlabPaths ways;            // that the lanes of its latest instruction went
    SimtlabLanes ended;           // those of them that have no more records
    uint64_t meetings[WARP_SIZE]; // the record that each parked lane waits at

    // In the trace's own order: the record on offer, its group, and where every lane is.
    uint64_t head;
    SimtlabTarget offered;
    SimtlabPaths places;

    Tap tap;
    TexelList texels;
} Player;

static const Record *record_at(Player *player, uint64_t at)
{
    return spool_read(player->replay->spool, player->arena, &player->windows, at, player->end);
}

static const TracedSite *site_of(const Player *player, const Record *record)
{
    return player->replay->code->sites.items[record->site];
}

static void add_strand(Player *player, Strand strand)
{
    for (unsigned i = 0; i < player->strand_count; i++)
        if (player->strands[i].at == strand.at) {
            player->strands[i].lanes |= strand.lanes;
            return;
        }
    player->strands[player->strand_count++] = strand;
}

// Finds these lanes' next records. Returns those that have none.
static SimtlabLanes seek(Player *player, SimtlabLanes lanes, uint64_t at)
{
    while (lanes && at < player->end) {
        const Record *record = record_at(player, at);
        if (record->mask & lanes)
            add_strand(player, (Strand){at, site_of(player, record)->pc, record->mask & lanes});
        lanes &= ~(SimtlabLanes)record->mask;
        at += record_size(record);
    }
    return lanes;
}

static SimtlabLanes due_at(const Player *player, uint32_t pc)
{
    SimtlabLanes lanes = 0;
    for (unsigned i = 0; i < player->strand_count; i++)
        lanes |= player->strands[i].pc == pc ? player->strands[i].lanes : 0;
    return lanes;
}

static SimtlabLanes guard(const Warp *warp, const Instruction *instruction)
{
    return due_at(warp->sourced, instruction->timing.pc);
}

// Moves lanes past their records, which may be several if a model has brought them together.
static void take_records(Player *player, SimtlabLanes lanes, Access *access)
{
    player->ended = 0;
    for (unsigned i = 0; lanes;) {
        Strand *strand = &player->strands[i];
        SimtlabLanes taken = strand->lanes & lanes;
        if (!taken) {
            i++;
            continue;
        }
        uint64_t at = strand->at;
        const Record *record = record_at(player, at);
        if (access)
            add_recorded_lanes(player->replay, access, record, taken);
        EACH_BIT (lane, is_warp_wide(&site_of(player, record)->instruction) ? taken : 0)
            player->meetings[lane] = at;
        lanes &= ~taken;
        if (!(strand->lanes &= ~taken))
            *strand = player->strands[--player->strand_count];
        player->ended |= seek(player, taken, at + record_size(record));
    }
}

// Those that fall through come first.
static void find_ways(Player *player, const Instruction *instruction, SimtlabLanes lanes,
                      SimtlabLanes active)
{
    uint32_t pc = instruction->timing.pc;
    SimtlabPaths *ways = &player->ways;
    JumpTable targets = branch_targets(instruction);
    ways->count = 0;
    simtlab_add_path(ways, pc + 1, lanes & ~active);
    for (const Strand *strand = player->strands; strand < player->strands + player->strand_count;
         strand++)
        simtlab_add_path(ways, traced_target(targets, pc, strand->pc), strand->lanes & active);
    for (unsigned i = 1; i < ways->count; i++)
        if (ways->items[i].pc == pc + 1) {
            SimtlabTarget first = ways->items[0];
            ways->items[0] = ways->items[i];
            ways->items[i] = first;
        }
}

// The lanes that came to a record are those that ran it, and any others that were at its PC.
static SimtlabTarget group_at_head(Player *player, const Warp *warp)
{
    const Record *record = record_at(player, player->head);
    uint32_t pc = site_of(player, record)->pc;
    SimtlabLanes lanes =
        record->mask | (simtlab_lanes_at(&player->places, pc) & ~due_at(player, pc));
    if (!lanes)
        lanes =
            player->offered.lanes & warp->live ? player->offered.lanes & warp->live : warp->live;
    return (SimtlabTarget){pc, lanes};
}

static void offer(const Warp *warp)
{
    const Steering *steering = &warp->steering;
    SimtlabTarget group = ((const Player *)warp->sourced)->offered;
    steering->groups->offer(steering->groups, steering->warp, group.pc,
                            &(SimtlabPart){steering->warp, group.lanes}, 1);
}

static bool describe(const void *self, unsigned warp, unsigned index, SimtlabPath *path)
{
    (void)warp;
    const Player *player = self;
    *path = (SimtlabPath){SIMTLAB_PATH_RUNNING, player->offered.pc, SIMTLAB_NO_PC,
                          player->offered.lanes, player->head};
    return index == 0 && player->head < player->end;
}

static void start(Warp *warp)
{
    static const SimtlabDivergenceHooks RECORDED = {.describe = describe, .yields = true};
    const Replay *replay = (const Replay *)warp->source;
    Grid *grid = warp->grid;
    Arena *arena = warp->block->scratch->arena;
    Player *player = warp->sourced ? warp->sourced : NEW(arena, Player);
    SpooledWarp own =
        spool_warp(replay->spool, warp->block->number * grid->block_warps + warp->index);
    warp->sourced = player;
    warp->live = own.lanes;
    warp->leaders = own.lanes & -own.lanes;
    player->replay = replay;
    player->arena = arena;
    player->head = own.start;
    player->end = own.end;
    player->strand_count = player->places.count = 0;
    seek(player, own.lanes, own.start);
    Steering *steering = &warp->steering;
    if (!replay->keeps_order) {
        steering->hooks->start(steering->self, steering->warp, warp->live);
        return;
    }
    steering->hooks = &RECORDED;
    steering->self = player;
    simtlab_add_path(&player->places, 0, own.lanes);
    player->offered = group_at_head(player, warp);
    offer(warp);
}

static void reach_barrier(Warp *warp, const Instruction *barrier, SimtlabLanes lanes,
                          Outcome *outcome)
{
    EACH_BIT (lane, lanes)
        warp->waits_at[lane] = barrier;
    barrier_arrive(warp, lanes, outcome);
}

static void end_lanes(Warp *warp, SimtlabLanes lanes, Outcome *outcome)
{
    warp->live &= ~lanes;
    if (warp->live)
        return;
    outcome->finished = true;
    warp->block->live_warps--;
    barrier_retry(warp->block, outcome);
}

// A diverged warp comes to a barrier in parts, and has arrived with the last of them.
static bool is_last_to_arrive(Player *player, SimtlabLanes lanes)
{
    for (uint64_t at = player->head; at < player->end;) {
        const Record *record = record_at(player, at);
        if (record->mask & lanes)
            return true;
        if (record->mask && class_of(&site_of(player, record)->instruction) == CLASS_BARRIER)
            return false;
        at += record_size(record);
    }
    return false;
}

static void go_on_in_order(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                           Outcome *outcome)
{
    Player *player = warp->sourced;
    uint32_t pc = instruction->timing.pc;
    SimtlabLanes moved = outcome->active | (lanes & simtlab_lanes_at(&player->places, pc));
    simtlab_drop_lanes(&player->places, moved);
    for (unsigned i = 0; i < player->ways.count; i++)
        simtlab_add_path(&player->places, player->ways.items[i].pc,
                         player->ways.items[i].lanes & moved);
    player->head += record_size(record_at(player, player->head));
    if (class_of(instruction) == CLASS_BARRIER && outcome->active &&
        is_last_to_arrive(player, outcome->active))
        reach_barrier(warp, instruction, outcome->active, outcome);

    bool is_over = player->head == player->end;
    if (is_over || warp->live & ~player->ended)
        end_lanes(warp, is_over ? warp->live : player->ended, outcome);
    if (!is_over)
        player->offered = group_at_head(player, warp);
    outcome->regroups = is_over || player->offered.pc != pc + 1 || player->offered.lanes != lanes;
}

// A warp-wide instruction waits for the lanes that ran it together, and a barrier for all.
static void resume_parked(Warp *warp, Outcome *outcome)
{
    Player *player = warp->sourced;
    for (SimtlabLanes undecided = warp->parked; undecided;) {
        unsigned leader = simtlab_first(undecided);
        uint64_t meeting = player->meetings[leader];
        bool is_barrier = class_of(warp->waits_at[leader]) == CLASS_BARRIER;
        SimtlabLanes present = 0;
        EACH_BIT (lane, undecided)
            if (is_barrier ? class_of(warp->waits_at[lane]) == CLASS_BARRIER
                           : player->meetings[lane] == meeting)
                present |= simtlab_bit(lane);
        undecided &= ~present;
        if ((is_barrier ? warp->live : record_at(player, meeting)->mask) & ~present)
            continue;
        if (is_barrier)
            barrier_arrive(warp, present, outcome);
        warp->parked &= ~present;
        outcome->resumed |= present;
    }
}

static void go_on_steered(Warp *warp, const Instruction *instruction, Outcome *outcome)
{
    const Player *player = warp->sourced;
    outcome->parked = is_warp_wide(instruction) ? outcome->active : 0;
    warp->parked |= outcome->parked;
    EACH_BIT (lane, outcome->parked)
        warp->waits_at[lane] = instruction;
    if (player->ended)
        end_lanes(warp, player->ended, outcome);
    if (outcome->parked || player->ended)
        resume_parked(warp, outcome);
    bool must_park = class_of(instruction) == CLASS_BARRIER && warp->steering.hooks->released;
    if (outcome->resumed == outcome->parked && !must_park)
        outcome->parked = outcome->resumed = 0;
}

// With no texel inside the texture, a fetch passes through the unit as a hit does.
static void fetch_texels(Warp *warp, SimtlabLanes lanes)
{
    Player *player = warp->sourced;
    player->tap.lanes = lanes;
    player->tap.texel_bytes = sizeof(float);
    player->texels.taps.items = &player->tap;
    player->texels.taps.count = 1;
    warp->block->scratch->texels = &player->texels;
}

static Outcome play(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, Access *access)
{
    Player *player = warp->sourced;
    Outcome outcome = {.active = lanes & guard(warp, instruction)};
    if (access) {
        access_empty(access, warp, instruction);
        access->bytes = TYPE_BITS[instruction->type] / 8;
    }
    take_records(player, outcome.active, access);
    find_ways(player, instruction, lanes, outcome.active);
    if (class_of(instruction) == CLASS_TEXTURE)
        fetch_texels(warp, outcome.active);
    if (player->replay->keeps_order)
        go_on_in_order(warp, instruction, lanes, &outcome);
    else
        go_on_steered(warp, instruction, &outcome);
    return outcome;
}

static unsigned steer(Warp *warp, unsigned slot, bool last, const Instruction *instruction,
                      SimtlabLanes lanes, const Outcome *outcome)
{
    const Player *player = warp->sourced;
    const SimtlabPaths *ways = &player->ways;
    warp->leaders &= ~lanes;
    for (unsigned i = 0; i < ways->count; i++)
        warp->leaders |= ways->items[i].lanes & -ways->items[i].lanes;
    if (player->replay->keeps_order) {
        if (!outcome->finished)
            offer(warp);
        return ways->count;
    }
    SimtlabStep step = {
        .slot = slot,
        .warp = warp->steering.warp,
        .last = last,
        .pc = instruction->timing.pc,
        .reconverge = instruction->reconverge,
        .branches = may_diverge(instruction),
        .polls = instruction->timing.polls && outcome->active,
        .exited = player->ended,
        .parked = outcome->parked,
        .resumed = outcome->resumed,
        .target_count = ways->count,
    };
    memcpy(step.targets, ways->items, ways->count * sizeof *ways->items);
    warp->steering.hooks->advance(warp->steering.self, &step);
    return ways->count;
}

const InstructionSource REPLAY_SOURCE = {start, guard, play, steer};
