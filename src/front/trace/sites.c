#include "front/trace/sites.h"

#include <inttypes.h>
#include <string.h>

enum { LAYERS = 256, MOST_SITES = 1 << 20 };

TracedCode *code_create(Arena *arena)
{
    TracedCode *code = NEW(arena, TracedCode);
    *code = (TracedCode){.arena = arena, .by_key = names_create(arena), .local_start = NEVER};
    code->start.instruction.op = OP_NOP;
    return code;
}

void follow_start(WarpTrails *warp, TracedCode *code)
{
    *warp = (WarpTrails){.code = code, .count = 1, .latest = {UINT32_MAX, &code->start, 0, false}};
    warp->trails[0] = warp->latest;
}

static bool is_same(const SassInstruction *a, const SassInstruction *b)
{
    return strcmp(a->mnemonic, b->mnemonic) == 0 &&
           memcmp(&a->results, &b->results, sizeof a->results) == 0 &&
           memcmp(&a->sources, &b->sources, sizeof a->sources) == 0;
}

// With no line numbers, an instruction is shown at the line of the trace where it was first seen.
static TracedSite *add_site(TracedCode *code, const Lines *lines, const TraceHeader *header,
                            uint64_t key, const SassInstruction *sass, const char **caveat)
{
    if (code->sites.count == MOST_SITES) {
        lines_complain(lines, "a kernel can have at most %d different instructions", MOST_SITES);
        return NULL;
    }
    TracedSite *site = NEW(code->arena, TracedSite);
    *site = (TracedSite){.key = key, .number = code->sites.count, .sass = *sass};
    site->sass.mnemonic = arena_text(code->arena, sass->mnemonic, strlen(sass->mnemonic));
    if (!decode_sass(code->arena, lines, header, &site->sass, &site->instruction, caveat))
        return NULL;
    site->instruction.ptx_file = lines->plain_name;
    site->instruction.ptx_line = (unsigned)smaller(lines->number, INT32_MAX);
    names_set(code->by_key, (const char *)&site->key, sizeof key, site);
    PUSH(code->arena, code->sites, site);
    code->changed = true;
    return site;
}

// It is in the first layer, from the lanes' own, that has it or has room for it.
static TracedSite *find_site(TracedCode *code, const Trail *trail, const Lines *lines,
                             const TraceHeader *header, const SassInstruction *sass,
                             const char **caveat)
{
    bool enters = trail->from->instruction.op == OP_CALL && sass->offset < INSTRUCTION_BYTES;
    for (unsigned tried = 0; tried < LAYERS; tried++) {
        uint64_t key = ((enters ? 1 : trail->layers) + tried) % LAYERS << 32 | sass->offset;
        TracedSite *site = names_find(code->by_key, (const char *)&key, sizeof key);
        if (!site)
            return add_site(code, lines, header, key, sass, caveat);
        if (is_same(&site->sass, sass))
            return site;
    }
    lines_complain(lines, "over %d different instructions have the PC %x", LAYERS, sass->offset);
    return NULL;
}

static bool add_new(TracedCode *code, TracedSites *sites, TracedSite *site)
{
    EACH (known, *sites)
        if (*known == site)
            return false;
    PUSH(code->arena, *sites, site);
    return code->changed = true;
}

static void note_irregularity(TracedCode *code, const Lines *lines, const char *what)
{
    if (!code->irregularity)
        code->irregularity =
            arena_format(code->arena, "%s:%" PRIu64 ": %s", lines->name, lines->number, what);
}

// The first lanes to be seen after a jump show where it goes. A lane that is in a BRA's mask may
// still not take it, since that can have a second condition.
static void note_arrival(WarpTrails *warp, const Lines *lines, Trail *trail, TracedSite *site)
{
    TracedCode *code = warp->code;
    TracedSite *from = trail->from;
    bool is_ahead =
        layer_of(site) == layer_of(from) && (site->key > from->key || from == &code->start);
    if (add_new(code, &from->followers, site) && !is_jump(from) && !is_ahead)
        note_irregularity(code, lines, "lanes come here with no jump");
    if (!is_jump(from))
        return;
    bool fell_through = !warp->resumed_at && warp->latest.from == from &&
                        strncmp(from->sass.mnemonic, "BRA", 3) == 0;
    if (!fell_through && (!trail->landed || (from->instruction.op == OP_BRX && warp->resumed_at)))
        add_new(code, &from->landings, warp->resumed_at ? warp->resumed_at : site);
    trail->landed = true;
}

static void move_lanes(WarpTrails *warp, const Lines *lines, uint32_t lanes, uint64_t layers,
                       TracedSite *site)
{
    unsigned kept = 0;
    for (Trail *trail = warp->trails; trail < warp->trails + warp->count; trail++) {
        if (trail->lanes & lanes)
            note_arrival(warp, lines, trail, site);
        if (trail->lanes &= ~lanes)
            warp->trails[kept++] = *trail;
    }
    layers = layers - layers % LAYERS + layer_of(site);
    if (site->instruction.op == OP_CALL)
        layers = layers * LAYERS + layer_of(site);
    if (site->instruction.op == OP_RET)
        layers /= LAYERS;
    warp->latest = warp->trails[kept] = (Trail){lanes, site, layers, false};
    warp->count = kept + 1;
    warp->resumed_at = NULL;
}

static void note_local_bytes(TracedCode *code, const TraceHeader *header, const Instruction *access,
                             const TraceLine *line)
{
    for (unsigned i = 0; i < count_bits(line->mask); i++) {
        if (access->space != SPACE_LOCAL && traced_space(header, line->addresses[i]) != SPACE_LOCAL)
            continue;
        uint64_t start = traced_offset(header, SPACE_LOCAL, line->addresses[i]);
        uint64_t end = start + TYPE_BITS[access->type] / 8;
        code->changed |= start < code->local_start || end > code->local_end;
        code->local_start = smaller(code->local_start, start);
        code->local_end = larger(code->local_end, end);
    }
}

TracedSite *follow_line(WarpTrails *warp, const Lines *lines, const TraceHeader *header,
                        const TraceLine *line, const char **caveat)
{
    TracedCode *code = warp->code;
    const Trail *trail = line->mask ? warp->trails : &warp->latest;
    while (line->mask && !(trail->lanes & line->mask))
        trail++;
    TracedSite *site = find_site(code, trail, lines, header, &line->sass, caveat);
    if (!site)
        return NULL;
    const Instruction *instruction = &site->instruction;
    if (needs_addresses(instruction) && line->mask && !line->has_addresses) {
        lines_complain(lines, "%.80s has no addresses", instruction->spelling);
        return NULL;
    }
    if (accesses_memory(instruction) &&
        (instruction->space == SPACE_LOCAL || instruction->space == SPACE_GENERIC))
        note_local_bytes(code, header, instruction, line);
    if (!warp->previous || !is_next_to(warp->previous, site))
        warp->resumed_at = site;
    warp->previous = site;
    code->changed |= !line->mask && !site->was_skipped;
    site->was_skipped |= !line->mask;
    if (line->mask)
        move_lanes(warp, lines, line->mask, trail->layers, site);
    return site;
}

void follow_end(WarpTrails *warp, const Lines *lines)
{
    for (const Trail *trail = warp->trails; trail < warp->trails + warp->count; trail++)
        if (trail->from != &warp->code->start && trail->from->instruction.op != OP_EXIT)
            note_irregularity(warp->code, lines, "lanes end with no EXIT");
}
