// Graphs: commands, and which must come before which.
#ifndef API_CUDA_GRAPH_H
#define API_CUDA_GRAPH_H

#include "api/cuda/driver.h"

struct CUgraphNode_st {
    CUgraph graph;
    Command command;
    Nodes dependencies;
    uint64_t number, origin; // the second is that of the node that it is a copy of
    unsigned position;       // in its graph
    bool disabled;
};

// A conditional node's value lives in device memory, at the address that is its handle.
typedef struct {
    uint64_t address;
    unsigned initial;
    bool is_reset; // at each launch
} Condition;

struct CUgraph_st {
    Nodes nodes;
    ARRAY(Condition) conditions;
    unsigned captures; // that are adding to it
    bool is_owned;     // by a node, so the program cannot destroy it
};

// graphs.c
bool is_graph(CUgraph graph);
bool is_node(CUgraphNode node);
CUgraph graph_create(bool is_owned);
CUgraph graph_clone(CUgraph graph, bool is_owned);
void graph_destroy(CUgraph graph);
CUgraphNode graph_add(CUgraph graph, const Command *command, const Nodes *dependencies);
// Adds a node to a list that lacks it.
void include_node(Nodes *list, CUgraphNode node);
// Checks a program's list of a graph's nodes. The result points into it.
CUresult read_nodes(CUgraph graph, const CUgraphNode *given, size_t count, Nodes *list);
// The node's copy in a clone, or in a graph inside that; or NULL.
CUgraphNode find_copy(CUgraph clone, CUgraphNode original);
// The graphs inside a command. Returns how many.
unsigned graphs_within(const Command *command, const CUgraph **within);

// graph_launch.c. Unsubmitted work that runs a graph, or a conditional node.
Work *graph_work(CUgraph graph, CUresult *result);
Work *conditional_work(const Command *command);
CUresult find_executable_node(CUgraphExec executable, CUgraphNode original, CUgraphNode *node);

// capture.c
CUresult capture_command(CUstream stream, const Command *command);
void capture_record(CUevent event, CUstream stream);
CUresult capture_wait(CUstream stream, CUevent event);
// Spoils the stream's capture, and returns the code.
CUresult invalidate_capture(CUstream stream, CUresult code);
void leave_capture(CUstream stream);
// For a graph that is going with the node that owns it.
void end_captures_into(CUgraph graph);

#endif
