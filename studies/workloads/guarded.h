// The inputs and checks of the workloads that guard a structure with locks or transactions.
#ifndef WORKLOADS_GUARDED_H
#define WORKLOADS_GUARDED_H

#include "inputs.h"

constexpr int NONE = -1;

struct Transfer {
    int from, to, amount;
};

// Each is between two different accounts. It leaves in `balances` what they will have afterwards.
inline std::vector<Transfer> random_transfers(int n, std::vector<int> &balances)
{
    int count = (int)balances.size();
    std::vector<Transfer> transfers(n);
    for (Transfer &t : transfers) {
        t.from = random_below(count);
        t.to = (t.from + 1 + random_below(count - 1)) % count;
        t.amount = 1 + random_below(100);
        balances[t.from] -= t.amount;
        balances[t.to] += t.amount;
    }
    return transfers;
}

// Each bucket of a hash table has to chain only its own keys, and `lengths` of them.
template <class Node>
void expect_chains(const Node *d_nodes, int n, const int *d_head, const std::vector<int> &lengths)
{
    int buckets = (int)lengths.size();
    std::vector<Node> nodes = download(d_nodes, n);
    std::vector<int> head = download(d_head, buckets);
    for (int bucket = 0; bucket < buckets; bucket++) {
        int length = 0;
        for (int at = head[bucket]; at != NONE && length <= n; at = nodes[at].next, length++)
            expect_equal("bucket", at, bucket, nodes[at].key % buckets);
        expect_equal("length", bucket, length, lengths[bucket]);
    }
}

#endif
