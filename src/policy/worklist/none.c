// With no hooks, no item leaves the bank that it was pushed to.
#include "simtlab/mechanism.h"

SIMTLAB_MECHANISM(no_balance, .seam = "worklist.balance", .name = "none",
                  .summary = "Items stay in the core that pushed them");
