#include "silicon/certify/document.h"

#include "base/hash.h"

enum { SAMPLED_FILLERS = 8, LEAST_TASK_CONTEXT = 4096 };

static void add_filler(buffer *out, size_t number) {
    static const char *const things[] = {"pixel", "glyph", "vertex", "sample", "tile", "voxel", "frame", "curve"};
    static const char *const verbs[] = {"blend", "warp", "shade", "smooth", "mirror", "tint", "shear", "dither"};
    static const char *const bodies[] = {
        "return [value * gain + bias for value in values]", "return sum(values) * gain - bias",
        "return {index: value + bias for index, value in enumerate(values[:gain])}",
        "return [abs(left - right) * gain for left, right in zip(values, values[bias:])]"};
    uint64_t seed = number, pick = random_next(&seed);
    const char *thing = things[pick % COUNT_OF(things)];
    buffer_format(out, "# file: render/%s_%zu.py\ndef %s_%s(values, gain=%d, bias=%d):\n    %s\n\n", thing, number,
                  verbs[(pick >> 8) % COUNT_OF(verbs)], thing, (int)((pick >> 16) % 8 + 2), (int)((pick >> 24) % 9 + 1),
                  bodies[(pick >> 32) % COUNT_OF(bodies)]);
}

/* The last third of the fillers come after every source, so that no fact is near the question. */
static void write_files(document *text, const json_t *sources, size_t fillers) {
    size_t count = text->holds_tasks ? json_array_size(sources) : 0, written = 0;
    buffer_resize(&text->files, 0);
    buffer_format(&text->files, "Revision %u of a Python project:\n\n", text->context);
    for (size_t i = 0; i < count; i++) {
        while (written < fillers * 2 * (i + 1) / (3 * count))
            add_filler(&text->files, written++);
        const json_t *source = json_array_get(sources, i);
        buffer_format(&text->files, "# file: %s\n%s\n", json_text_at(source, "path", ""),
                      json_text_at(source, "text", ""));
    }
    while (written < fillers)
        add_filler(&text->files, written++);
}

json_t *document_request(hearth_model *model, const document *text, const char *question) {
    const char *files = buffer_text(&text->files);
    if (!hearth_model_capabilities(model)->can_apply_chat_template)
        return json_pack("{s:s+++, s:s}", "prompt", files, "Question: ", question, "\nAnswer:", "owner",
                         DOCUMENT_OWNER);
    return json_pack("{s:[{s:s, s:[{s:s, s:s}, {s:s}]}], s:b, s:s}", "messages", "role", "user", "content", "text",
                     files, "meaning", "pinned", "text", question, "thinking", false, "owner", DOCUMENT_OWNER);
}

static hearth_status render(hearth_model *model, const json_t *sources, size_t fillers, document *text,
                            hearth_error *error) {
    write_files(text, sources, fillers);
    chat_prompt_free(&text->prompt);
    text->prompt = (chat_prompt){0};
    json_t *request = document_request(model, text, "Describe what each file of this project does.");
    hearth_status status = chat_prompt_make(model, request, &text->prompt, error);
    json_decref(request);
    return status;
}

static hearth_status fill(hearth_model *model, const json_t *sources, document *text, hearth_error *error) {
    const hearth_tokens *tokens = &text->prompt.tokens;
    size_t wanted = text->context - DOCUMENT_ROOM;
    TRY(render(model, sources, 0, text, error));
    size_t bare = tokens->count;
    if (bare > wanted)
        return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, bare, wanted, "the test prompt takes %zu tokens", bare);
    TRY(render(model, sources, SAMPLED_FILLERS, text, error));
    size_t each = (MAX(tokens->count, bare) - bare) / SAMPLED_FILLERS + 1, fillers = (wanted - bare) / each;
    TRY(render(model, sources, fillers, text, error));
    fillers += (wanted - MIN(tokens->count, wanted)) / each;
    TRY(render(model, sources, fillers, text, error));
    while (tokens->count > wanted && fillers) {
        fillers -= MIN(fillers, (tokens->count - wanted) / (each + each / 4) + 1);
        TRY(render(model, sources, fillers, text, error));
    }
    if (tokens->count < wanted * 3 / 4)
        return FAIL(error, HEARTH_ENGINE_FAILED, "the tokenizer gave %zu tokens for a text of about %zu", tokens->count,
                    wanted);
    return HEARTH_OK;
}

hearth_status document_make(hearth_model *model, const json_t *sources, uint32_t context, document *made,
                            hearth_error *error) {
    *made = (document){.context = context, .holds_tasks = context >= LEAST_TASK_CONTEXT};
    hearth_status status = fill(model, sources, made, error);
    if (status != HEARTH_OK)
        document_free(made);
    return status;
}

void document_free(document *text) {
    buffer_free(&text->files);
    chat_prompt_free(&text->prompt);
    *text = (document){0};
}
