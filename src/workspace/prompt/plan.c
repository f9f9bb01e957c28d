#include "workspace/prompt/plan.h"

#include "workspace/record.h"

void plan_notice(plan *p, const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    json_array_append_new(p->notices, json_from_bytes(text.data, text.size));
    buffer_free(&text);
}

const held_file *plan_held_file(const plan *p, const char *name) {
    for (size_t i = 0; i < p->held.count; i++)
        if (text_equals(p->held.items[i].name, name))
            return &p->held.items[i];
    return NULL;
}

digest plan_file_version(const plan *p, const char *name) {
    const held_file *held = plan_held_file(p, name);
    const index_entry *file = index_find_file(p->index, name);
    return held ? held->text.version : file ? file->version : (digest){0};
}

void plan_add_message(plan *p, const char *role, json_t *segments) {
    json_array_extend(p->shown, segments);
    json_array_append_new(p->messages, json_pack("{s:s, s:o}", "role", role, "content", segments));
}

bool plan_has_shown(const plan *p, const json_t *segment) {
    for (size_t i = 0; i < json_array_size(p->shown); i++)
        if (text_equals(segment_text(json_array_get(p->shown, i)), segment_text(segment)))
            return true;
    return false;
}

void plan_add_unless_shown(const plan *p, json_t *segments, json_t *segment) {
    if (segment && !plan_has_shown(p, segment))
        json_array_append(segments, segment);
}

static json_t *reply_request_of(const plan *p) {
    static const char *const not_for_reply[] = {"prompt", "suffix", "continue", "tools", "tool_choice", "log", "turns"};
    json_t *request = json_copy((json_t *)p->request);
    for (size_t i = 0; i < COUNT_OF(not_for_reply); i++)
        json_object_del(request, not_for_reply[i]);
    json_object_set(request, "messages", p->messages);
    if (p->tools)
        json_object_set(request, "tools", p->tools);
    return request;
}

hearth_status plan_prefix(plan *p, bool move_baseline, hearth_error *error) {
    p->model = hearth_session_model(p->session);
    p->changes = json_array();
    p->invalidated = json_array();
    p->messages = json_array();
    p->shown = json_array();
    p->notices = json_array();
    p->verdicts = json_object();
    p->reply_request = reply_request_of(p);
    json_t *record = NULL;
    TRY(record_load(p->index->root, &record, error));
    hearth_status status = budget_choose(p, record, error);
    if (status == HEARTH_OK)
        status = held_read(p, json_object_get(record, "pins"), error);
    json_decref(record);
    TRY(status);
    TRY(baseline_choose(p, move_baseline, error));
    if (!move_baseline)
        baseline_keep(p);
    plan_add_message(p, "system", json_copy(json_object_get(p->baseline, "segments")));
    return HEARTH_OK;
}

void plan_release(plan *p) {
    for (size_t i = 0; i < p->held.count; i++) {
        free(p->held.items[i].name);
        source_free(&p->held.items[i].text);
    }
    free(p->held.items);
    json_t *values[] = {p->tools, p->baseline, p->changes,  p->invalidated, p->messages,
                        p->shown, p->memory,   p->verdicts, p->notices,     p->reply_request};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        json_decref(values[i]);
    query_free(&p->query);
    chat_prompt_free(&p->prompt);
}
