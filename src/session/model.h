/* What the layers above ask of a model, beyond hearth.h. */
#pragma once

#include "base/json.h"
#include "hearth_engine.h"

/* The context that hearth_model_open takes when `asked` for this one, or for 0. */
hearth_status model_choose_context(const hearth_model_facts *facts, uint32_t asked, uint32_t *context,
                                   hearth_error *error);

const hearth_engine_model_info *model_info(const hearth_model *model);
/* Every part of the identity, by name. The model keeps it. */
const json_t *model_identity(const hearth_model *model);
/* The profile and the capabilities, under the keys that users see. */
json_t *model_profile_json(const hearth_model *model);
json_t *model_capabilities_json(const hearth_model *model);

/* HEARTH_TOKEN_* flags. */
unsigned model_token_flags(const hearth_model *model, hearth_token token);

typedef struct text_range {
    size_t start, end;
} text_range;

/* Finds the first spelling of a control token, or of an added one that looks like markup, such as <think>. */
hearth_token model_find_markup(const hearth_model *model, const char *text, size_t size, text_range *found);

typedef struct marked_text {
    const char *text;
    size_t size;
    const text_range *literal; /* in order: markup that overlaps one of these stays text */
    size_t literal_count;
    size_t *offsets; /* in order: each byte offset is replaced by the count of tokens that end at or before it */
    size_t offset_count;
    bool starts_prompt; /* the start token is added if the model uses one and the text does not begin with it */
} marked_text;

/* Appends the tokens. Long runs between markup are remembered, so an unchanged history costs only a hash. */
hearth_status model_tokenize(hearth_model *model, const marked_text *text, hearth_tokens *tokens, hearth_error *error);

/* One thing that a layer above keeps with the model, made on first use under a lock and released with it. */
typedef struct model_attachment {
    hearth_status (*make)(hearth_model *model, void **made, hearth_error *error);
    void (*release)(void *made);
} model_attachment;
hearth_status model_attached(hearth_model *model, const model_attachment *kind, void **made, hearth_error *error);

/* Waits until all that was handed to the store is on disk, or has failed. */
void model_flush(hearth_model *model);
/* Flushes, and drops an owner's state that could not be written. hearth_cache_forget does the rest. */
void model_forget(hearth_model *model, const char *owner);
/* {"disk_bytes", "disk_budget_bytes", "memory_bytes", "memory_budget_bytes", "written_bytes", "last_failure"};
 * null without a store. */
json_t *model_store_json(hearth_model *model);
