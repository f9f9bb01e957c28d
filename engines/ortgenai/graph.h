/* The little that Hearth reads of an ONNX file itself: where its weights are, and what type they have. */
#pragma once

#include "folder/folder.h"

typedef struct graph_facts {
    uint64_t bytes;         /* of the graph and its data files */
    unsigned weight_bits;   /* of its first quantized product; 0 if it has none */
    size_t kv_element_size; /* of its cache inputs; 0 if it has none */
} graph_facts;

/* Adds to the facts, counts the data files among the folder's, and refuses any that is absent or cut off. */
hearth_status graph_read(model_folder *folder, const char *name, graph_facts *facts, hearth_error *error);
