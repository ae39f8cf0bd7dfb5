// Streams that print into an arena.
#include "base/printout.h"
#include "rig.h"

static void flush(void *printout)
{
    fflush(((Printout *)printout)->file);
}

static void close_it(void *printout)
{
    printout_close(printout);
}

Test(printout, a_lack_of_memory_is_reported_at_the_close_and_not_from_within_stdio)
{
    Printout *printout = printout_open(lasting_arena());
    fputs("kept", printout->file);
    flush(printout);
    Text kept = printout->text;
    printout->text.count = printout->text.capacity = 1U << 31; // too long to double
    fputs("lost", printout->file);
    Error error;
    cr_assert(catch_panic(flush, printout, &error), "it panicked with the stream locked");
    printout->text = kept;
    cr_assert(!catch_panic(close_it, printout, &error), "text was lost in silence");
    EXPECT_EQ(error.kind, ERROR_NO_MEMORY);
}
