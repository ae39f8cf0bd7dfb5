// The renaming table of virtual.c.
#include "policy/regfile/virtual/renaming.h"

SIMTLAB_NUMBER(share, "virtual.share", "50", 1, 100, "percent",
               "Of core.registers, that the file really has. Occupancy is counted on them all");

SIMTLAB_COUNTER(lookups, "virtual.lookups", "registers", "Looked up in the renaming table");
SIMTLAB_COUNTER(allocations, "virtual.allocations", "registers", "Given a physical register");
SIMTLAB_COUNTER(live_cycles, "virtual.live_cycles", "core cycles",
                "Summed over physical registers, for which each was in use");
SIMTLAB_COUNTER(named_cycles, "virtual.named_cycles", "core cycles",
                "The same for the registers that a plain file would have set aside");
SIMTLAB_ENERGY(energy, "energy.virtual_table", "Renaming registers");

static void count_use(Renaming *table)
{
    uint64_t cycles = *table->now - table->counted;
    simtlab_count(table->counts, &live_cycles, cycles * table->used);
    simtlab_count(table->counts, &named_cycles, cycles * table->named);
    table->counted += cycles;
}

void renaming_set(Renaming *table, unsigned warp, unsigned reg, bool maps)
{
    count_use(table);
    table->is_mapped[simtlab_value_index(&table->lifetimes, warp, reg)] = maps;
    table->used += maps ? 1U : -1U;
    balances_note_held(table->balances, warp, maps);
    simtlab_count(table->counts, &allocations, maps);
}

static void died(void *self, unsigned warp, unsigned reg)
{
    if (is_mapped(self, warp, reg))
        renaming_set(self, warp, reg, false);
}

void renaming_start(Renaming *table, unsigned warp, const SimtlabKernel *kernel)
{
    count_use(table);
    simtlab_note_start(&table->lifetimes, warp, kernel);
    balances_claim(table->balances, warp, simtlab_kernel_registers(kernel));
    table->named += simtlab_kernel_registers(kernel);
}

void renaming_leave(Renaming *table, unsigned warp)
{
    count_use(table);
    table->named -= table->lifetimes.registers[warp];
    balances_close_account(table->balances, warp);
}

// Sources that die are released first, so a result can take one's place.
bool renaming_read(Renaming *table, const SimtlabOperands *operands)
{
    const SimtlabInstruction *instruction = operands->instruction;
    unsigned warp = operands->part.warp;
    bool ends = simtlab_note_read(&table->lifetimes, operands);
    if (ends)
        balances_drop_claim(table->balances, warp, table->lifetimes.registers[warp]);
    simtlab_count(table->counts, &lookups, operands->count);
    for (unsigned i = 0; i < instruction->write_count; i++) {
        unsigned reg = instruction->writes[i];
        simtlab_count(table->counts, &lookups, reg >= SIMTLAB_PREDICATES);
        if (lacks_mapping(table, warp, reg) && table->used < table->size)
            renaming_set(table, warp, reg, true);
    }
    return ends;
}

// Of a warp's worth each.
static unsigned physical_registers(const SimtlabConfig *config)
{
    uint64_t words =
        simtlab_setting(config, "core.registers") * simtlab_number(config, &share) / 100;
    return (unsigned)(words / simtlab_setting(config, "warp.width") /
                      simtlab_setting(config, "core.schedulers"));
}

Renaming *renaming_create(const SimtlabSite *site)
{
    unsigned size = physical_registers(site->config);
    Renaming *table = simtlab_allocate(site->arena, 1, sizeof *table);
    *table = (Renaming){
        .lifetimes = simtlab_lifetimes(site, died, table),
        .balances = balances_create(site, size),
        .is_mapped = simtlab_allocate(site->arena, site->warps, SIMTLAB_REGISTERS * sizeof(bool)),
        .size = size,
        .now = site->groups->now,
        .counts = site->counts,
    };
    return table;
}

// An entry for each register of the full file: a physical number of 16 bits, and the live lanes.
void renaming_describe(const SimtlabConfig *config, SimtlabStorage *storage)
{
    uint64_t width = simtlab_setting(config, "warp.width");
    unsigned entry_bytes = 2 + (unsigned)width / 8;
    simtlab_add_structure(
        storage, (SimtlabStructure){"renaming table", storage->main_registers / width * entry_bytes,
                                    .access_bytes = entry_bytes, .reads = &lookups,
                                    .writes = &allocations, .energy = &energy});
    storage->main_registers =
        physical_registers(config) * width * simtlab_setting(config, "core.schedulers");
}
