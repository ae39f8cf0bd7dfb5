// With no `route` hook, a packet crosses in one hop.
#include "simtlab/mechanism.h"

SIMTLAB_MECHANISM(crossbar, .seam = "topology", .name = "crossbar",
                  .summary = "Every node reaches every other directly");
