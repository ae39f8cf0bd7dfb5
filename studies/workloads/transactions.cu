// Small critical sections, each written as a transaction and with fine-grained locks.
//
//     transactions [SCALE [hash|sparse|bank|list|tree|tally [tm|locks]]]
//
// With no more than a scale, it runs them all.
#include <simtlab/device/transactions.cuh>

#include "choice.h"
#include "guarded.h"

constexpr int THREADS = 23040, BLOCK = 192;

__device__ int thread_number()
{
    return blockIdx.x * BLOCK + threadIdx.x;
}

// Runs `section` once it has both locks, which may be the same. A thread that cannot have the second
// gives up the first, and the warp leaves together, so that this finishes on a stack too.
template <class Section> __device__ void with_locks(int *one, int *other, Section section)
{
    int *first = one < other ? one : other, *second = one < other ? other : one;
    unsigned lanes = __activemask();
    for (bool waiting = true; __any_sync(lanes, waiting);)
        if (waiting && atomicCAS(first, 0, 1) == 0) {
            if (second == first || atomicCAS(second, 0, 1) == 0) {
                section();
                __threadfence();
                if (second != first)
                    atomicExch(second, 0);
                waiting = false;
            }
            atomicExch(first, 0);
        }
}

template <bool LOCKS, class Section> __device__ void atomically(int *one, int *other, Section section)
{
    if (LOCKS) {
        with_locks(one, other, section);
    } else {
        simtlab_tx_begin();
        section();
        simtlab_tx_commit();
    }
}

struct Node {
    int key;
    volatile int next;
};

// Each key goes on the front of its bucket's chain.
template <bool LOCKS> __global__ void hash(int n, int buckets, int *lock, volatile int *head, Node *nodes)
{
    int i = thread_number();
    if (i >= n)
        return;
    int bucket = nodes[i].key % buckets;
    atomically<LOCKS>(&lock[bucket], &lock[bucket], [=] {
        nodes[i].next = head[bucket];
        head[bucket] = i;
    });
}

template <bool LOCKS> void run_hash(int n, int buckets)
{
    std::vector<Node> nodes(n);
    std::vector<int> want(buckets);
    for (Node &node : nodes)
        want[(node.key = (int)random_bits()) % buckets]++;
    Node *d_nodes = upload(nodes);
    int *d_head = upload(std::vector<int>(buckets, NONE));
    hash<LOCKS><<<ceil_div(n, BLOCK), BLOCK>>>(n, buckets, device_zeros<int>(buckets), d_head, d_nodes);

    expect_chains(d_nodes, n, d_head, want);
}

struct Account {
    int lock;
    volatile int balance;
};

template <bool LOCKS> __global__ void bank(int n, const Transfer *transfers, Account *accounts)
{
    int i = thread_number();
    if (i >= n)
        return;
    Transfer t = transfers[i];
    atomically<LOCKS>(&accounts[t.from].lock, &accounts[t.to].lock, [=] {
        int from = accounts[t.from].balance, to = accounts[t.to].balance;
        accounts[t.from].balance = from - t.amount;
        accounts[t.to].balance = to + t.amount;
    });
}

template <bool LOCKS> void run_bank(int n)
{
    int count = 40 * n;
    std::vector<int> want(count);
    std::vector<Transfer> transfers = random_transfers(n, want);
    Account *d_accounts = device_zeros<Account>(count);
    bank<LOCKS><<<ceil_div(n, BLOCK), BLOCK>>>(n, upload(transfers), d_accounts);

    std::vector<Account> got = download(d_accounts, count);
    for (int a = 0; a < count; a++)
        expect_equal("balance", a, got[a].balance, want[a]);
}

// A sorted list, with a fixed node every few keys for a search to start from. Those come first.
constexpr int KEYS_APART = 64;

__device__ int last_before(const Node *nodes, int at, int key)
{
    for (int next; (next = nodes[at].next) != NONE && nodes[next].key < key;)
        at = next;
    return at;
}

// With locks, a thread searches with none, and then checks under one that its place is still right.
template <bool LOCKS> __global__ void list(int n, int fixed, int *lock, Node *nodes)
{
    int i = fixed + thread_number();
    bool waiting = i < fixed + n;
    int key = waiting ? nodes[i].key : 0, at = key / KEYS_APART;
    if (!LOCKS && waiting) {
        simtlab_tx_begin();
        at = last_before(nodes, at, key);
        nodes[i].next = nodes[at].next;
        nodes[at].next = i;
        simtlab_tx_commit();
    }
    while (LOCKS && __any_sync(ALL_LANES, waiting)) {
        if (!waiting || atomicCAS(&lock[at = last_before(nodes, at, key)], 0, 1) != 0)
            continue;
        int next = nodes[at].next;
        if (next == NONE || nodes[next].key >= key) {
            nodes[i].next = next;
            __threadfence();
            nodes[at].next = i;
            __threadfence();
            waiting = false;
        }
        atomicExch(&lock[at], 0);
    }
}

template <bool LOCKS> void run_list(int n)
{
    int fixed = ceil_div(n, 4);
    std::vector<Node> nodes(fixed + n);
    for (int i = 0; i < fixed + n; i++) {
        nodes[i].key = i < fixed ? i * KEYS_APART : 1 + random_below(fixed * KEYS_APART - 1);
        nodes[i].next = i + 1 < fixed ? i + 1 : NONE;
        nodes[i].key += i >= fixed && nodes[i].key % KEYS_APART == 0;
    }
    Node *d_nodes = upload(nodes);
    list<LOCKS><<<ceil_div(n, BLOCK), BLOCK>>>(n, fixed, device_zeros<int>(fixed + n), d_nodes);

    nodes = download(d_nodes, fixed + n);
    int length = 1;
    for (int at = 0; nodes[at].next != NONE && length <= fixed + n; at = nodes[at].next, length++)
        expect_equal("order", at, nodes[at].key <= nodes[nodes[at].next].key, true);
    expect_equal("length", 0, length, fixed + n);
}

struct Branch {
    int key, lock;
    volatile int child[2];
};

// Adds a leaf to a search tree. Each step down is a critical section, and only the last writes.
template <bool LOCKS> __global__ void tree(int n, int planted, Branch *nodes)
{
    int i = planted + thread_number();
    int at = i < planted + n ? 0 : i;
    for (int key = at == i ? 0 : nodes[i].key; at != i;) {
        Branch *node = &nodes[at];
        volatile int *link = &node->child[key > node->key];
        if (LOCKS && (at = *link) != NONE)
            continue;
        atomically<LOCKS>(&node->lock, &node->lock, [&] {
            if ((at = *link) == NONE)
                *link = at = i;
        });
    }
}

int count_in_order(const std::vector<Branch> &nodes, int at, long low, long high)
{
    if (at == NONE)
        return 0;
    const Branch &node = nodes[at];
    expect_equal("order", at, node.key > low && node.key <= high, true);
    return 1 + count_in_order(nodes, node.child[0], low, node.key) +
           count_in_order(nodes, node.child[1], node.key, high);
}

template <bool LOCKS> void run_tree(int n)
{
    int planted = n;
    std::vector<Branch> nodes(planted + n);
    for (int i = 0; i < planted + n; i++) {
        nodes[i].key = (int)random_bits();
        nodes[i].child[0] = nodes[i].child[1] = NONE;
        for (int at = 0; i < planted && at != i;) {
            volatile int &link = nodes[at].child[nodes[i].key > nodes[at].key];
            at = link = link == NONE ? i : link;
        }
    }
    Branch *d_nodes = upload(nodes);
    tree<LOCKS><<<ceil_div(n, BLOCK), BLOCK>>>(n, planted, d_nodes);
    expect_equal("nodes", 0, count_in_order(download(d_nodes, planted + n), 0, -1, 1 << 24), planted + n);
}

// Every thread adds to one total, so no two can ever overlap.
template <bool LOCKS> __global__ void tally(int n, Account *total)
{
    if (thread_number() < n)
        atomically<LOCKS>(&total->lock, &total->lock, [=] { total->balance = total->balance + 1; });
}

template <bool LOCKS> void run_tally(int n)
{
    n = ceil_div(n, 60);
    Account *d_total = device_zeros<Account>(1);
    tally<LOCKS><<<ceil_div(n, BLOCK), BLOCK>>>(n, d_total);
    expect_equal("total", 0, download(d_total, 1)[0].balance, n);
}

template <bool LOCKS> void run(Choice &structure, int n)
{
    if (structure.is("hash"))
        run_hash<LOCKS>(n, ceil_div(n, 3));
    if (structure.is("sparse"))
        run_hash<LOCKS>(n, 32 * n);
    if (structure.is("bank"))
        run_bank<LOCKS>(n);
    if (structure.is("list"))
        run_list<LOCKS>(n);
    if (structure.is("tree"))
        run_tree<LOCKS>(ceil_div(n, 4));
    if (structure.is("tally"))
        run_tally<LOCKS>(n);
}

int main(int argc, char **argv)
{
    int n = scaled(argc, argv, THREADS);
    Choice structure(argc, argv, 2), way(argc, argv, 3);
    if (way.is("tm"))
        run<false>(structure, n);
    if (way.is("locks"))
        run<true>(structure, n);
    way.expect_known();
    structure.expect_known();
    return pass();
}
