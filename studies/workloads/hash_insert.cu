// Inserts keys into a chained hash table, with a spin lock on each bucket.
#include "guarded.h"

constexpr int KEYS = 46080, BUCKETS = 1024, BLOCK = 256;

struct Node {
    int key, next, value[6];
};

// The critical section is inside the loop, and the warp leaves the loop together. Otherwise a lane
// that has the lock could be left waiting to reconverge with lanes that want it.
__global__ void hash_insert(int n, int buckets, int *lock, volatile int *head, Node *nodes)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    bool waiting = i < n;
    int bucket = waiting ? nodes[i].key % buckets : 0;
    while (__any_sync(ALL_LANES, waiting))
        if (waiting && atomicCAS(&lock[bucket], 0, 1) == 0) {
            nodes[i].next = head[bucket];
            head[bucket] = i;
            __threadfence();
            atomicExch(&lock[bucket], 0);
            waiting = false;
        }
}

int main(int argc, char **argv)
{
    int n = scaled(argc, argv, KEYS), buckets = scaled(argc, argv, BUCKETS);
    std::vector<Node> nodes(n);
    std::vector<int> want(buckets);
    for (Node &node : nodes) {
        node.key = (int)random_bits();
        want[node.key % buckets]++;
    }
    Node *d_nodes = upload(nodes);
    int *d_lock = device_zeros<int>(buckets), *d_head = upload(std::vector<int>(buckets, NONE));

    hash_insert<<<ceil_div(n, BLOCK), BLOCK>>>(n, buckets, d_lock, d_head, d_nodes);

    expect_chains(d_nodes, n, d_head, want);
    return pass();
}
