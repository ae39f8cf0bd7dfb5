#include "observe/area.h"

#include <math.h>
#include <string.h>

// A cell with one port is 4 wire tracks by 5, and each further port adds one in each direction.
enum { CELL_WIDTH = 4, CELL_HEIGHT = 5, COLLECTOR_OPERANDS = 3 };

SIMTLAB_NUMBER(cell, "area.cell", "146", 1, 100000, "squares of power.node", "A bit with one port");
SIMTLAB_NUMBER(edge, "area.edge", "32", 0, 1024, "cells",
               "The depth of a bank's decoders along one side, and its amplifiers along another");

#define AREA_UNIT "square um"
#define AREA(name, help)                                   \
    SIMTLAB_COUNTER(name##_area, "area." #name, AREA_UNIT, \
                    help ", in one core; not a sum over time")
AREA(regfile, "The main register file");
AREA(collectors, "The operand collectors");
AREA(added, "The register structures that mechanisms add");
AREA(registers, "All register structures");

bool is_area(const SimtlabCounter *counter)
{
    return strcmp(counter->unit, AREA_UNIT) == 0;
}

SimtlabStructure main_file(const Config *config)
{
    SimtlabStorage storage;
    describe_storage(config, &storage);
    uint64_t banks =
        simtlab_setting(config, "core.schedulers") * simtlab_setting(config, "regfile.banks");
    return with_defaults(config,
                         (SimtlabStructure){
                             .name = "main file",
                             .bytes = storage.main_registers * sizeof(uint32_t),
                             .banks = (unsigned)banks,
                             .ports = (unsigned)simtlab_setting(config, "regfile.ports") + 1,
                         });
}

// With no collector units, there is still one set of staging registers.
static SimtlabStructure collectors(const Config *config)
{
    uint64_t units = simtlab_setting(config, "core.schedulers") *
                     larger(simtlab_setting(config, "regfile.collectors"), 1);
    SimtlabStructure structure =
        with_defaults(config, (SimtlabStructure){.name = "collectors", .banks = (unsigned)units});
    structure.bytes = units * COLLECTOR_OPERANDS * structure.access_bytes;
    return structure;
}

static uint64_t area_of(const Config *config, const SimtlabStructure *structure)
{
    if (!structure->bytes)
        return 0;
    double feature = (double)simtlab_setting(config, "power.node") / 1000;
    double more_ports = structure->ports - 1;
    double bit = (double)simtlab_number(config, &cell) * feature * feature *
                 (1 + more_ports / CELL_WIDTH) * (1 + more_ports / CELL_HEIGHT);
    double side = sqrt(8 * (double)structure->bytes / structure->banks) +
                  (double)simtlab_number(config, &edge);
    return (uint64_t)llround(structure->banks * side * side * bit);
}

static void add(const Config *config, Areas *areas, unsigned total, SimtlabStructure structure)
{
    Area area = {structure.name, structure.bytes, area_of(config, &structure)};
    areas->structures[areas->count++] = area;
    areas->totals[total].square_micrometres += area.square_micrometres;
    areas->totals[AREA_ALL].square_micrometres += area.square_micrometres;
}

void estimate_areas(const Config *config, Areas *areas)
{
    *areas = (Areas){.totals = {[AREA_MAIN_FILE] = {.name = regfile_area.name},
                                [AREA_COLLECTORS] = {.name = collectors_area.name},
                                [AREA_ADDED] = {.name = added_area.name},
                                [AREA_ALL] = {.name = registers_area.name}}};
    add(config, areas, AREA_MAIN_FILE, main_file(config));
    add(config, areas, AREA_COLLECTORS, collectors(config));
    SimtlabStorage storage;
    describe_storage(config, &storage);
    for (unsigned i = 0; i < storage.count; i++)
        add(config, areas, AREA_ADDED, storage.structures[i]);
}

uint64_t area_counted(const Config *config, const SimtlabCounter *counter)
{
    Areas areas;
    estimate_areas(config, &areas);
    for (unsigned i = 0; i < AREA_TOTALS; i++)
        if (strcmp(areas.totals[i].name, counter->name) == 0)
            return areas.totals[i].square_micrometres;
    return 0;
}
