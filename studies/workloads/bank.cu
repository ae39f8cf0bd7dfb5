// Transfers money between accounts, holding the spin locks of both.
#include "guarded.h"

constexpr int TRANSFERS = 23040, ACCOUNTS = 4096, BLOCK = 256;

// A line to itself, as a record with a name and address would have.
struct Account {
    int lock, balance, details[30];
};

// A thread that cannot have its second lock gives up its first. Taking the lower first means that
// some thread always gets both. The warp leaves the loop together, so that no lane holding a lock
// is left waiting to reconverge.
__global__ void bank(int n, const Transfer *transfers, Account *accounts)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    bool waiting = i < n;
    Transfer t = transfers[waiting ? i : 0];
    int *first = &accounts[min(t.from, t.to)].lock, *second = &accounts[max(t.from, t.to)].lock;
    volatile int *from = &accounts[t.from].balance, *to = &accounts[t.to].balance;
    while (__any_sync(ALL_LANES, waiting))
        if (waiting && atomicCAS(first, 0, 1) == 0) {
            if (atomicCAS(second, 0, 1) == 0) {
                *from = *from - t.amount;
                *to = *to + t.amount;
                __threadfence();
                atomicExch(second, 0);
                waiting = false;
            }
            atomicExch(first, 0);
        }
}

int main(int argc, char **argv)
{
    int n = scaled(argc, argv, TRANSFERS), count = max(2, scaled(argc, argv, ACCOUNTS));
    std::vector<int> want(count);
    std::vector<Transfer> transfers = random_transfers(n, want);
    Transfer *d_transfers = upload(transfers);
    Account *d_accounts = device_zeros<Account>(count);

    bank<<<ceil_div(n, BLOCK), BLOCK>>>(n, d_transfers, d_accounts);

    std::vector<Account> got = download(d_accounts, count);
    for (int a = 0; a < count; a++) {
        expect_equal("balance", a, got[a].balance, want[a]);
        expect_equal("lock", a, got[a].lock, 0);
    }
    return pass();
}
