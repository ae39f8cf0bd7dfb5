// Runs a kernel of the asynchronous family in every way that must give the same results.
#ifndef TESTS_ASYNC_RIG_H
#define TESTS_ASYNC_RIG_H

#include "rig.h"

// The rig's memory starts with seeded inputs. Results go from OUT on, which starts as zeros.
enum { OUT = 1 << 16, OUT_WORD = OUT / 4, SHARED_BYTES = 16384 };

#define SMALL_GPU "plain core.count=4 cluster.cores=4 launch.latency=0 "

// A kernel has `data`, of SHARED_BYTES, and four mbarriers at `bars`. These registers are set:
// %tx, the thread's index in its block; %rank; %first, true for thread 0; %s, the address of
// `data`; and %out, that of the thread's word among the results.
#define WAIT(barrier, parity)                                                                     \
    "{ .reg .pred ok; again: mbarrier.try_wait.parity.shared.b64 ok, [" barrier "], " parity "; " \
    "@!ok bra again; }"
#define CLUSTER_SYNC "barrier.cluster.arrive; barrier.cluster.wait;"

typedef struct {
    unsigned blocks, threads, cluster;
    const char *body;
    void (*prepare)(Rig *rig); // optional
} AsyncKernel;

bool try_async(Rig **rig, const char *settings, AsyncKernel kernel);
Rig *run_async(const char *settings, AsyncKernel kernel);
// Timed, with fixed latencies and functional, whose results must agree. So must counters, however
// time advances. Returns the ordinary timed run.
Rig *run_every_way(AsyncKernel kernel);
void expect_same_however_time_advances(const char *settings, AsyncKernel kernel);
// Both timed and functional.
void expect_async_fault(AsyncKernel kernel, ErrorKind kind, const char *part);

#endif
