// Finds the pages of a region that may hold something, without touching the others.
#ifndef API_SAVED_USED_PAGES_H
#define API_SAVED_USED_PAGES_H

#include "gpu/system.h"

// Pages count from the start of their region.
enum { SAVED_PAGE = 4096, PAGEMAP_ENTRIES = 1024 };

// Linux's record of this process's pages. Start from zeros.
typedef struct {
    bool is_open;
    int file;
    uint64_t first, end; // the host's pages that `entries` are of
    uint64_t entries[PAGEMAP_ENTRIES];
} PageTable;

// Whether any of these bytes is in a page that has been touched. True if Linux does not say.
bool page_table_has(PageTable *table, const void *start, uint64_t size);
void page_table_close(PageTable *table);

typedef void PageVisitor(void *self, uint64_t offset, uint64_t size);

// Visits the pages that overlap these bytes, in order. Any that it leaves out are zero.
void visit_used_pages(const System *system, const Region *region, uint64_t offset, uint64_t size,
                      PageVisitor *visit, void *self);

#endif
