// Computes breadth-first levels in a small-world graph, a thread to a vertex and a launch to a level.
// Each thread walks its own list of edges, most of which lead to vertices numbered near it.
#include "../../bench/levels.h"
#include "inputs.h"

constexpr int VERTICES = 46080, MIN_DEGREE = 8, MAX_DEGREE = 48, NEARBY = 512, FAR_ONE_IN = 16;
constexpr int BLOCK = 256;

// Threads may race to label a vertex, but they all write the same value.
__global__ void bfs_step(int n, int depth, const int *first, const int *target, int *level, int *deepest)
{
    int v = blockIdx.x * BLOCK + threadIdx.x;
    if (v >= n || level[v] != depth)
        return;
    bool found = false;
    for (int e = first[v], end = first[v + 1]; e < end; e++) {
        int w = target[e];
        if (level[w] == UNSEEN) {
            level[w] = depth + 1;
            found = true;
        }
    }
    if (found)
        *deepest = depth + 1;
}

int main(int argc, char **argv)
{
    int n = scaled(argc, argv, VERTICES);
    std::vector<int> first(n + 1, 0), target, level(n, UNSEEN), queue(1, 0);
    for (int v = 0; v < n; v++) {
        for (int degree = MIN_DEGREE + random_below(MAX_DEGREE - MIN_DEGREE + 1); degree > 0; degree--)
            target.push_back(random_below(FAR_ONE_IN) ? (v + random_below(NEARBY)) % n : random_below(n));
        first[v + 1] = (int)target.size();
    }
    level[0] = 0;
    int *d_first = upload(first), *d_target = upload(target), *d_level = upload(level);
    int *d_deepest = device_zeros<int>(1);

    for (int depth = 0, deepest = 0; depth == deepest; depth++) {
        bfs_step<<<ceil_div(n, BLOCK), BLOCK>>>(n, depth, d_first, d_target, d_level, d_deepest);
        deepest = download(d_deepest, 1)[0];
    }

    expect_levels(download(d_level, n), first, target, level, queue);
    return pass();
}
