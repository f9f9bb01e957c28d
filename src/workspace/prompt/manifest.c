/* Says what a plan's prompt holds, what of it is cached, and why. ask.h lists the keys. */
#include "session/session.h"
#include "workspace/prompt/plan.h"

enum { LISTED_RANKS = 8, LISTED_EXCLUSIONS = 200 };

/* A segment counts as cached when all that can be is: state is kept in whole steps of the grid, and the last token
 * of a prompt is always evaluated. */
static const char *status_of(const plan *p, const prompt_part *part, session_reuse reuse) {
    size_t end = part->token_end - part->token_end % hearth_model_profile(p->model)->grid;
    end = end > part->token_start ? end : part->token_end;
    return reuse.hot >= end && reuse.hot > 0 ? "hot" : reuse.stored >= end && reuse.stored > 0 ? "on disk" : "new";
}

static json_t *describe_segment(const plan *p, const prompt_part *part, const json_t *segment, session_reuse reuse) {
    size_t count = part->token_end - part->token_start;
    const char *text = segment_text(segment);
    digest tokens = digest_of(p->prompt.tokens.items + part->token_start, count * sizeof(hearth_token));
    json_t *described =
        json_pack("{s:s, s:s?, s:s, s:I, s:I, s:s, s:s, s:s, s:s}", "kind", json_text_at(segment, "kind", "turn"),
                  "path", segment_path(segment), "class", part->message == 0 ? "stable" : "volatile", "token_start",
                  (json_int_t)part->token_start, "tokens", (json_int_t)count, "byte_hash",
                  digest_text(digest_of(text, strlen(text))).text, "token_hash", digest_text(tokens).text, "status",
                  status_of(p, part, reuse), "reason", json_text_at(segment, "reason", ""));
    json_object_set(described, "first_line", json_object_get(segment, "first_line"));
    json_object_set(described, "last_line", json_object_get(segment, "last_line"));
    return described;
}

static json_t *describe_segments(const plan *p, session_reuse reuse, size_t *stable) {
    json_t *segments = json_array();
    for (size_t i = 0; i < p->prompt.parts.count; i++) {
        const prompt_part *part = &p->prompt.parts.items[i];
        const json_t *content = json_object_get(json_array_get(p->messages, part->message), "content");
        const json_t *segment = json_array_get(content, part->part);
        if (segment)
            json_array_append_new(segments, describe_segment(p, part, segment, reuse));
        if (part->message == 0)
            *stable = MAX(*stable, part->token_end);
    }
    return segments;
}

/* `files` is an object by path, and the first word on a file stands. */
static void judge(json_t *files, const char *name, bool is_included, const char *reason) {
    json_t *path = json_from_text(name);
    if (!json_object_get(files, json_string_value(path)))
        json_object_set_new(
            files, json_string_value(path),
            json_pack("{s:O, s:b, s:o}", "path", path, "included", is_included, "reason", json_from_text(reason)));
    json_decref(path);
}

static void judge_ranked(const plan *p, json_t *files) {
    for (size_t i = 0; i < MIN(p->ranked.count, LISTED_RANKS) && p->query.count > 0; i++) {
        const ranked_file *ranked = &p->ranked.items[i];
        char *evidence = rank_reason(ranked, &p->query);
        char *reason = xformat("ranked %zu, below the cut: %s", i + 1, evidence);
        judge(files, ranked->file->name, false, rank_has_evidence(ranked) ? reason : evidence);
        free(reason);
        free(evidence);
    }
}

static json_t *describe_files(const plan *p, const json_t *segments) {
    json_t *files = json_object();
    for (size_t i = 0; i < json_array_size(segments); i++) {
        const json_t *segment = json_array_get(segments, i);
        if (segment_path(segment))
            judge(files, segment_path(segment), true, json_text_at(segment, "reason", ""));
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (p->verdicts, name, value)
        judge(files, name, false, json_string_value(value));
    judge_ranked(p, files);
    const entry_list *lists[] = {&p->query.withheld, &p->index->left_out};
    for (size_t l = 0; l < COUNT_OF(lists); l++)
        for (size_t i = 0; i < MIN(lists[l]->count, LISTED_EXCLUSIONS); i++)
            judge(files, lists[l]->items[i]->name, false, exclusion_text(entry_exclusion(lists[l]->items[i])));
    json_t *listed = json_array();
    json_object_foreach (files, name, value)
        json_array_append(listed, value);
    json_decref(files);
    return listed;
}

static void set_count(json_t *object, const char *key, size_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

json_t *manifest_make(const plan *p) {
    size_t total = p->prompt.tokens.count;
    session_reuse reuse = {0};
    if (!json_flag_at(p->request, "no_cache", false))
        reuse = session_peek(p->session, p->prompt.tokens.items, total);
    size_t evaluate = total - MIN(total, MAX(reuse.hot, reuse.stored));
    double speed = session_prefill_speed(p->session);
    size_t stable = 0;
    json_t *segments = describe_segments(p, reuse, &stable);
    json_t *ranked = json_array();
    for (size_t i = 0; i < p->ranked.count; i++)
        json_array_append_new(ranked, json_string(p->ranked.items[i].file->name));
    json_t *manifest = json_pack("{s:o, s:o, s:o, s:o, s:o, s:O, s:O}", "root", json_from_text(p->index->root),
                                 "estimated_ms", speed > 0 ? json_real((double)evaluate * 1000 / speed) : json_null(),
                                 "segments", segments, "ranked_files", ranked, "files", describe_files(p, segments),
                                 "invalidated", p->invalidated, "notices", p->notices);
    set_count(manifest, "context", p->context);
    set_count(manifest, "prompt_tokens", total);
    set_count(manifest, "stable_tokens", stable);
    set_count(manifest, "reserved_tokens", p->reserved);
    set_count(manifest, "map_budget", p->map_budget);
    set_count(manifest, "code_budget", p->code_budget);
    set_count(manifest, "hot_tokens", reuse.hot);
    set_count(manifest, "stored_tokens", reuse.stored);
    set_count(manifest, "evaluate_tokens", evaluate);
    if (json_flag_at(p->request, "prompt", false))
        json_object_set_new(manifest, "prompt", json_from_bytes(buffer_text(&p->prompt.text), p->prompt.text.size));
    return manifest;
}
