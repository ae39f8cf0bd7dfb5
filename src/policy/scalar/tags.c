// Compact affine execution (Kim, Torng, Srinath, Lockhart and Batten, ISCA 2013). Each register is
// tagged uniform, affine or neither, and an instruction's tag follows from its sources'. One whose
// result is not varying executes once. Expansion is lazy: a warp keeps its entries as it diverges,
// and one is expanded only when some of its lanes are to be overwritten. A result for some lanes is
// still computed once, and then goes to the main file.
//
// Departures: any arithmetic on uniform sources is scalar, not only integer. A comparison with an
// affine source is not, even if every lane agrees. An affine address saves its register reads, but
// is coalesced as any other.
#include "simtlab/scalar.h"

static const char *needs_values(const SimtlabConfig *config)
{
    (void)config;
    return "to tell thread indices from uniform values";
}

SIMTLAB_MECHANISM(tags, .seam = "scalar.model", .name = "tags",
                  .summary = "Uniform and affine tags that follow from an instruction's sources",
                  .needs_values = needs_values, .create = simtlab_scalars_create,
                  .operands = {.start = simtlab_scalars_start,
                               .is_scalar = simtlab_scalars_can_compute,
                               .read = simtlab_scalars_propagate,
                               .write = simtlab_scalars_write,
                               .describe = simtlab_scalars_describe});
