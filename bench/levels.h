// Checks a breadth-first search against one on the host.
#ifndef BENCH_LEVELS_H
#define BENCH_LEVELS_H

#include "common.h"

constexpr int UNSEEN = -1;

// `queue` holds the sources, and `level` is zero for those and UNSEEN for the rest.
inline void expect_levels(const std::vector<int> &got, const std::vector<int> &first,
                          const std::vector<int> &target, std::vector<int> level,
                          std::vector<int> queue)
{
    for (size_t head = 0; head < queue.size(); head++) {
        int v = queue[head];
        for (int e = first[v]; e < first[v + 1]; e++)
            if (level[target[e]] == UNSEEN) {
                level[target[e]] = level[v] + 1;
                queue.push_back(target[e]);
            }
    }
    for (int v = 0; v < (int)level.size(); v++)
        expect_equal("level", v, got[v], level[v]);
}

#endif
