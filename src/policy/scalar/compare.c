// Uniform and affine values found by comparing lanes at write-back (after Gilani, Kim and Schulte,
// HPCA 2013, who look for uniform ones). Tags then spread as in Kim and others, ISCA 2013, so this
// also finds what no rule can: equal data, a warp's number, or a comparison that all lanes pass.
// Only a result for the whole warp is compared.
//
// Departures: the comparators take no time and no energy. The results of shuffles, votes, barriers,
// textures and matrix instructions are not compared.
#include "simtlab/scalar.h"

SIMTLAB_COUNTER(found, "compare.found", "values",
                "Uniform or affine, of those that had no entry by their write-back");

static void write(void *self, SimtlabOperands *results)
{
    SimtlabScalars *file = self;
    SimtlabPart part = {results->part.warp, results->active};
    const SimtlabShapes *marks = simtlab_shapes_of(file, part.warp, results->instruction);
    bool whole = part.lanes && !(results->live & ~part.lanes);
    for (unsigned i = 0; whole && i < marks->result_count; i++) {
        if (simtlab_scalars_tag(file, part, marks->results[i]) != SIMTLAB_VARYING)
            continue;
        SimtlabShape shape = simtlab_real_shape(file->site.stage, part, marks->results[i]);
        simtlab_count(file->site.counts, &found, shape != SIMTLAB_VARYING);
        simtlab_scalars_keep(file, results, marks->results[i], shape);
    }
    simtlab_scalars_write(file, results);
}

static const char *needs_values(const SimtlabConfig *config)
{
    (void)config;
    return "to compare lanes";
}

SIMTLAB_MECHANISM(compare, .seam = "scalar.model", .name = "compare",
                  .summary = "Uniform and affine values found by comparing lanes at write-back",
                  .needs_values = needs_values, .create = simtlab_scalars_create,
                  .operands = {.start = simtlab_scalars_start,
                               .is_scalar = simtlab_scalars_can_compute,
                               .read = simtlab_scalars_propagate,
                               .write = write,
                               .describe = simtlab_scalars_describe});
