// Register virtualisation (Tarjan and Skadron, 2011; Jeon, Ravi, Kim and Annavaram, MICRO 2015).
// A register takes a physical one when it is first written, and gives it back at the compiler's
// release marks (renaming.c), so a small file holds as many warps as a large one. When few are
// free, only the block closest to finishing may take them (balances.c). If even that lacks some,
// its oldest warp has others spilled (shortage.c).
//
// Departures: the table keeps each register's live lanes, so a register is freed by the last path
// to read it, not where the paths reconverge. Any free register will do, whatever its bank. Spills
// are of single registers, not of warps. An instruction of flags delays the one that it marks, but
// takes no fetch or issue slot. Free registers still leak. Lending to a throttled warp is ours: the
// favourite may be spinning on it.
#include <string.h>

#include "policy/regfile/virtual/shortage.h"

SIMTLAB_NUMBER(rename_cycles, "virtual.rename_cycles", "1", 0, 64, "core cycles",
               "That the renaming table adds to every instruction");
SIMTLAB_NUMBER(flag_lines, "virtual.flag_cache", "10", 1, 1024, "entries",
               "In a scheduler's cache of release flags, each for 18 instructions");
SIMTLAB_COUNTER(flag_instructions, "virtual.flag_instructions", "instructions",
                "Of release flags, that had to be decoded");

// What one instruction of flags covers: instructions, or registers that die on entering a block.
enum { FLAGGED_INSTRUCTIONS = 18, FLAGGED_REGISTERS = 9 };

typedef struct {
    Renaming *table;
    Shortage *shortage;
    uint64_t *counts;
    const SimtlabLastUse **flags; // their cache: the marks that each entry begins with
    unsigned flag_lines, rename_cycles, flag_cycles;
    unsigned resident; // warps
} File;

static void *create(const SimtlabSite *site)
{
    const SimtlabConfig *config = site->config;
    Renaming *table = renaming_create(site);
    File *file = simtlab_allocate(site->arena, 1, sizeof *file);
    *file = (File){
        .table = table,
        .shortage = shortage_create(site, table),
        .counts = site->counts,
        .flag_lines = (unsigned)simtlab_number(config, &flag_lines),
        .rename_cycles = (unsigned)simtlab_number(config, &rename_cycles),
        .flag_cycles = (unsigned)simtlab_setting(config, "issue.interval"),
    };
    file->flags = (const SimtlabLastUse **)simtlab_allocate(site->arena, file->flag_lines,
                                                            sizeof(const SimtlabLastUse *));
    return file;
}

// The instructions of flags that have to be decoded before this one.
static unsigned decode_flags(File *file, unsigned warp, uint32_t pc)
{
    const SimtlabLastUse *marks = file->table->lifetimes.marks[warp];
    unsigned count = (marks[pc].on_entry.count + FLAGGED_REGISTERS - 1) / FLAGGED_REGISTERS;
    const SimtlabLastUse *first = &marks[pc - pc % FLAGGED_INSTRUCTIONS];
    const SimtlabLastUse **line = &file->flags[pc / FLAGGED_INSTRUCTIONS % file->flag_lines];
    count += *line != first;
    *line = first;
    simtlab_count(file->counts, &flag_instructions, count);
    return count;
}

static bool holds(void *self, SimtlabPart part, const SimtlabInstruction *next)
{
    return shortage_holds(((File *)self)->shortage, part, next);
}

static void timer(void *self)
{
    shortage_timer(((File *)self)->shortage);
}

static void read_operands(void *self, SimtlabOperands *operands)
{
    File *file = self;
    shortage_read(file->shortage, operands);
    if (renaming_read(file->table, operands))
        shortage_note_exit(file->shortage);
    unsigned decoded = decode_flags(file, operands->part.warp, operands->instruction->pc);
    operands->cycle += file->rename_cycles + file->flag_cycles * decoded;
    balances_share_out(file->table->balances);
}

static void write_results(void *self, SimtlabOperands *results)
{
    File *file = self;
    unsigned kept = 0;
    for (unsigned i = 0; i < results->count; i++)
        if (!lacks_mapping(file->table, results->part.warp, results->registers[i]))
            results->registers[kept++] = results->registers[i];
    results->count = kept;
    simtlab_note_write(&file->table->lifetimes, results);
    shortage_spill_results(file->shortage, results);
    balances_share_out(file->table->balances);
}

static void start(void *self, unsigned warp, const SimtlabKernel *kernel)
{
    File *file = self;
    if (file->resident++ == 0)
        memset((void *)file->flags, 0, file->flag_lines * sizeof(const SimtlabLastUse *));
    shortage_start(file->shortage, warp);
    renaming_start(file->table, warp, kernel);
    balances_share_out(file->table->balances);
}

static void leave(void *self, unsigned warp)
{
    File *file = self;
    file->resident--;
    shortage_leave(file->shortage, warp);
    renaming_leave(file->table, warp);
    balances_share_out(file->table->balances);
}

static void save(void *self, unsigned warp, SimtlabLanes live, SimtlabContext *context)
{
    Renaming *table = ((File *)self)->table;
    simtlab_save_lifetimes(&table->lifetimes, warp, context);
    if (live)
        balances_drop_claim(table->balances, warp, table->lifetimes.registers[warp]);
}

// The file may have no room for its registers, so they begin as spilled.
static void restore(void *self, unsigned warp, SimtlabLanes live, SimtlabContext *context)
{
    Renaming *table = ((File *)self)->table;
    simtlab_restore_lifetimes(&table->lifetimes, warp, context);
    if (!live)
        balances_drop_claim(table->balances, warp, table->lifetimes.registers[warp]);
    balances_share_out(table->balances);
}

SIMTLAB_MECHANISM(mechanism, .seam = "regfile.model", .name = "virtual",
                  .summary = "Rename registers into a smaller file, and release them when they die",
                  .create = create, .core.create = balances_create_ledger,
                  .operands = {.start = start,
                               .leave = leave,
                               .holds = holds,
                               .read = read_operands,
                               .write = write_results,
                               .timer = timer,
                               .describe = renaming_describe,
                               .save = save,
                               .restore = restore});
