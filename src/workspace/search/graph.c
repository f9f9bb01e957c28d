/* Rank flows from files to names and on to the files that define them, so the work is linear in the references. */
#include "workspace/search/graph.h"

#include <math.h>

enum { ROUNDS = 8, MOST_DEFINERS = 5 };
static const double DAMPING = 0.6;

struct graph_name {
    uint32_t hash, definers;
    uint32_t users;
    bool is_word;
    double flow;
};

typedef LIST(uint32_t) slot_list;

static graph_name *find_name(const reference_graph *graph, uint32_t hash) {
    size_t at = (size_t)(((uint64_t)hash * graph->capacity) >> 32);
    while (graph->names[at].hash && graph->names[at].hash != hash)
        at = at + 1 < graph->capacity ? at + 1 : 0;
    return &graph->names[at];
}

static double share_of_role(const index_entry *file) {
    return file->role == ROLE_CODE ? 1 : file->role == ROLE_TEST ? 0.2 : 0;
}

static void collect_names(const workspace_index *index, reference_graph *graph) {
    for (size_t f = 0; f < index->files.count; f++)
        for (size_t t = 0; t < index->files.items[f]->terms.count; t++)
            graph->capacity += 2 * (size_t)index->files.items[f]->terms.items[t].is_defined;
    graph->names = xcalloc(++graph->capacity, sizeof(graph_name));
    for (size_t f = 0; f < index->files.count; f++) {
        const index_entry *file = index->files.items[f];
        for (const term *at = file->terms.items; file->role == ROLE_CODE && at < file->terms.items + file->terms.count;
             at++) {
            if (at->is_defined) {
                graph_name *name = find_name(graph, at->hash);
                name->hash = at->hash;
                name->definers++;
                name->is_word |= at->is_word;
            }
        }
    }
}

/* File f's slots run from starts[f] to starts[f + 1]. */
typedef struct edges {
    slot_list slots;
    size_t *starts;
} edges;

static void collect_edges(const workspace_index *index, reference_graph *graph, edges *uses, edges *definitions) {
    for (size_t f = 0; f < index->files.count; f++) {
        const index_entry *file = index->files.items[f];
        for (size_t t = 0; share_of_role(file) > 0 && t < file->terms.count; t++) {
            const term *at = &file->terms.items[t];
            graph_name *name = find_name(graph, at->hash);
            if (name->definers == 0 || name->definers > MOST_DEFINERS)
                continue;
            name->users += at->is_used;

            if (at->is_defined ? file->role == ROLE_CODE : at->is_used)
                LIST_PUSH(at->is_defined ? &definitions->slots : &uses->slots, (uint32_t)(name - graph->names));
        }
        uses->starts[f + 1] = uses->slots.count;
        definitions->starts[f + 1] = definitions->slots.count;
    }
}

/* A name such as `size` mostly stands for something else, and one that all files use tells little of any. */
static double trust(const graph_name *name) { return (name->is_word ? 0.05 : 1) / log(2.0 + name->users); }

static void run_round(const workspace_index *index, reference_graph *graph, const edges *uses, const edges *definitions,
                      const float *trusts) {
    for (size_t i = 0; i < graph->capacity; i++)
        graph->names[i].flow = 0;
    for (size_t f = 0; f < index->files.count; f++) {
        double total = 1;
        for (size_t e = uses->starts[f]; e < uses->starts[f + 1]; e++)
            total += trusts[uses->slots.items[e]];
        for (size_t e = uses->starts[f]; e < uses->starts[f + 1]; e++)
            graph->names[uses->slots.items[e]].flow += graph->rank[f] * trusts[uses->slots.items[e]] / total;
    }
    for (size_t f = 0; f < index->files.count; f++) {
        const index_entry *file = index->files.items[f];
        graph->rank[f] = (1 - DAMPING) * share_of_role(file) * log(2.0 + file->symbol_count) / 3;
        for (size_t e = definitions->starts[f]; e < definitions->starts[f + 1]; e++) {
            const graph_name *name = &graph->names[definitions->slots.items[e]];
            graph->rank[f] += DAMPING * name->flow / name->definers;
        }
    }
}

void graph_rank(const workspace_index *index, reference_graph *graph) {
    size_t count = index->files.count;
    *graph = (reference_graph){.rank = xcalloc(count + 1, sizeof(double))};
    edges uses = {.starts = xcalloc(count + 1, sizeof(size_t))};
    edges definitions = {.starts = xcalloc(count + 1, sizeof(size_t))};
    collect_names(index, graph);
    collect_edges(index, graph, &uses, &definitions);
    float *trusts = xcalloc(graph->capacity, sizeof *trusts);
    for (size_t i = 0; i < graph->capacity; i++)
        trusts[i] = (float)trust(&graph->names[i]);
    for (int round = 0; round < ROUNDS; round++)
        run_round(index, graph, &uses, &definitions, trusts);
    free(trusts);
    free(uses.slots.items);
    free(uses.starts);
    free(definitions.slots.items);
    free(definitions.starts);
}

double graph_flow(const reference_graph *graph, uint32_t name) {
    const graph_name *found = find_name(graph, name);
    return found->definers ? found->flow / found->definers : 0;
}

void graph_free(reference_graph *graph) {
    free(graph->rank);
    free(graph->names);
}
