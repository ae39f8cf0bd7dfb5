// Each bank grants reads in the order that they were asked for, and has a write port of its own.
// Unit latencies already include a read and a write, so only conflicts add time. Each lane has its
// own decoder, so a group drawn from several warps costs what its first warp would.
#include "core/regfile.h"

enum { MOST_BANKS = 64, MOST_COLLECTORS = 32 };

SIMTLAB_NUMBER(banks, "regfile.banks", "2", 1, MOST_BANKS, "banks", "Banks for each scheduler");
SIMTLAB_POWER_OF_TWO(ports, "regfile.ports", "2", 1, 8, "registers",
                     "That a bank can read at once");
SIMTLAB_NUMBER(access_cycles, "regfile.access_cycles", "1", 1, 64, "core cycles",
               "For which a read or a write holds its port");
SIMTLAB_NUMBER(collectors, "regfile.collectors", "2", 0, MOST_COLLECTORS, "units",
               "Collector units for each scheduler; with none, one set of staging registers");
SIMTLAB_POLICY(layout, "regfile.layout", "swizzled", "regfile.layout",
               "Which bank holds each warp's registers");

SIMTLAB_COUNTER(reads, "regfile.reads", "registers", "Read, a warp's worth each");
SIMTLAB_COUNTER(writes, "regfile.writes", "registers", "Written, a warp's worth each");
SIMTLAB_COUNTER(read_conflicts, "regfile.read_conflicts", "reads", "That waited for their bank");
SIMTLAB_COUNTER(warp_conflicts, "regfile.warp_conflicts", "reads",
                "Those of them that waited behind another warp");
SIMTLAB_COUNTER(write_conflicts, "regfile.write_conflicts", "events",
                "Write-backs put off because a bank's write port was busy");

typedef struct {
    uint64_t read_free; // in cycles times ports
    uint64_t write_free;
    unsigned reader;
} Bank;

typedef uint8_t BankRow[SIMTLAB_REGISTERS];

struct RegisterFile {
    uint64_t collector_free; // the soonest
    const BankRow *layout;   // by warp
    unsigned port_shift, access_cycles, collector_count;
    uint64_t *counts, *collectors;
    Bank banks[];
};

// Every register file of a shard shares the one table.
static const BankRow *tabulate_layout(Chip *chip, unsigned warps, unsigned bank_count)
{
    if (chip->register_banks)
        return chip->register_banks;
    const SimtlabLayoutHooks *hooks = &config_mechanism(chip->config, &layout)->layout;
    BankRow *rows = NEW_ARRAY(chip->arena, BankRow, warps);
    for (unsigned warp = 0; warp < warps; warp++)
        for (unsigned reg = SIMTLAB_PREDICATES; reg < SIMTLAB_REGISTERS; reg++) {
            unsigned bank = hooks->bank(warp, reg - SIMTLAB_PREDICATES, bank_count);
            if (bank >= bank_count)
                panic("regfile.layout chose bank %u of %u", bank, bank_count);
            rows[warp][reg] = (uint8_t)bank;
        }
    return chip->register_banks = rows;
}

RegisterFile *regfile_create(Chip *chip, unsigned warps)
{
    const Config *config = chip->config;
    unsigned bank_count = (unsigned)simtlab_number(config, &banks);
    RegisterFile *file =
        simtlab_allocate(chip->arena, 1, sizeof(RegisterFile) + bank_count * sizeof(Bank));
    file->layout = tabulate_layout(chip, warps, bank_count);
    file->port_shift = simtlab_first(simtlab_number(config, &ports));
    file->access_cycles = (unsigned)simtlab_number(config, &access_cycles);
    file->collector_count = (unsigned)larger(simtlab_number(config, &collectors), 1);
    file->collectors = NEW_ARRAY(chip->arena, uint64_t, file->collector_count);
    file->counts = chip->counts;
    return file;
}

uint64_t regfile_collector_free(const RegisterFile *file)
{
    return file->collector_free;
}

Collectors regfile_collectors(const RegisterFile *file)
{
    return (Collectors){file->collector_count, file->collectors};
}

unsigned regfile_next_collector(const RegisterFile *file, uint64_t now)
{
    unsigned next = 0;
    while (file->collectors[next] > now)
        next++;
    return next;
}

unsigned regfile_bank(const RegisterFile *file, unsigned warp, unsigned reg)
{
    return file->layout[warp][reg];
}

unsigned regfile_access_cycles(const RegisterFile *file)
{
    return file->access_cycles;
}

static Bank *bank_of(RegisterFile *file, unsigned warp, unsigned reg)
{
    return &file->banks[regfile_bank(file, warp, reg)];
}

static inline uint64_t read_register(RegisterFile *file, unsigned warp, unsigned reg, uint64_t now)
{
    Bank *bank = bank_of(file, warp, reg);
    uint64_t turn = larger(bank->read_free, now << file->port_shift);
    uint64_t cycle = turn >> file->port_shift;
    simtlab_count(file->counts, &reads, 1);
    if (cycle > now) {
        simtlab_count(file->counts, &read_conflicts, 1);
        simtlab_count(file->counts, &warp_conflicts, bank->reader != warp);
    }
    bank->read_free = turn + file->access_cycles;
    bank->reader = warp;
    return cycle;
}

uint64_t regfile_read_one(RegisterFile *file, unsigned warp, unsigned reg, uint64_t cycle)
{
    return read_register(file, warp, reg, cycle);
}

uint64_t regfile_read(RegisterFile *file, unsigned warp, const uint16_t *registers, unsigned count,
                      uint64_t now)
{
    uint64_t last = now;
    for (unsigned i = 0; i < count; i++)
        if (registers[i] >= SIMTLAB_PREDICATES)
            last = larger(last, read_register(file, warp, registers[i], now));

    unsigned taken = regfile_next_collector(file, now);
    file->collector_free = file->collectors[taken] = last + file->access_cycles;
    for (unsigned i = 0; i < file->collector_count; i++)
        file->collector_free = smaller(file->collector_free, file->collectors[i]);
    return last;
}

uint64_t regfile_write(RegisterFile *file, unsigned warp, const SimtlabInstruction *instruction,
                       uint64_t now)
{
    Bank *targets[SIMTLAB_REGISTERS];
    unsigned count = 0;
    uint64_t free = now;
    for (unsigned i = 0; i < instruction->write_count; i++)
        if (instruction->writes[i] >= SIMTLAB_PREDICATES) {
            targets[count] = bank_of(file, warp, instruction->writes[i]);
            free = larger(free, targets[count++]->write_free);
        }
    if (free > now) {
        simtlab_count(file->counts, &write_conflicts, 1);
        return free;
    }
    for (unsigned i = 0; i < count; i++)
        targets[i]->write_free = larger(targets[i]->write_free, now) + file->access_cycles;
    simtlab_count(file->counts, &writes, count);
    return now;
}

uint64_t regfile_queue_writes(RegisterFile *file, unsigned warp, const uint16_t *registers,
                              unsigned count, uint64_t cycle)
{
    uint64_t last = cycle;
    for (unsigned i = 0; i < count; i++)
        last = larger(last, bank_of(file, warp, registers[i])->write_free);
    for (unsigned i = 0; i < count; i++) {
        Bank *bank = bank_of(file, warp, registers[i]);
        bank->write_free = larger(bank->write_free, last) + file->access_cycles;
    }
    simtlab_count(file->counts, &write_conflicts, last > cycle);
    simtlab_count(file->counts, &writes, count);
    return last;
}
