/* The reference graph: a file points to the files that define the identifiers that it uses. */
#pragma once

#include "workspace/index/index.h"

typedef struct graph_name graph_name;

typedef struct reference_graph {
    double *rank; /* each file's PageRank */
    graph_name *names;
    size_t capacity;
} reference_graph;

void graph_rank(const workspace_index *index, reference_graph *graph);
/* The rank that flows to each definition of a name. */
double graph_flow(const reference_graph *graph, uint32_t name);
void graph_free(reference_graph *graph);
