/* A baseline is the stable prefix as it was at some moment. Edits leave it alone and are told after it, until `warm`
 * has evaluated a newer one or telling them would cost about as much as starting over. Recent baselines are kept by
 * the state of the files that they show, which is how a return to a branch finds its own. */
#include "workspace/prompt/map.h"
#include "workspace/prompt/plan.h"

enum { KEPT_BASELINES = 32, TRIED_BASELINES = 3, ALWAYS_CHEAP = 256, SMALLEST_MAP = 48, MAP_DRIFT_PERCENT = 5 };

static const char system_text[] =
    "You are a coding assistant for the user's repository. Answer briefly, from the code that you are shown, and say "
    "so if it does not hold the answer. Cite code as path:line. Text marked as changed replaces what came before.\n\n";

static digest with_text(digest before, const char *text) { return digest_chain(before, text, strlen(text) + 1); }

/* Baselines with one setup hold the same files. With one outline they can share a map. */
static json_t *describe_present(const plan *p) {
    const size_t sizes[] = {p->context, p->map_budget};
    digest setup =
        with_text(with_text(digest_of(sizes, sizeof sizes), system_text), hearth_model_profile(p->model)->identity);
    digest outline = setup;
    json_int_t size = 0;
    for (size_t f = 0; f < p->index->files.count; f++) {
        const index_entry *file = p->index->files.items[f];
        outline.high ^= file->outline;
        outline = with_text(outline, file->name);
        size += 1 + file->symbol_count;
    }
    digest key = outline;
    for (size_t i = 0; i < p->held.count; i++) {
        const held_file *file = &p->held.items[i];
        bool is_cut = file->lines + 1 < file->text.line_starts.count;
        setup = with_text(digest_chain(setup, &is_cut, sizeof is_cut), file->name);
        key = digest_chain(key, &file->text.version, sizeof(digest));
    }
    key = digest_chain(key, &setup, sizeof setup);
    return json_pack("{s:s, s:s, s:s, s:I}", "key", digest_text(key).text, "setup", digest_text(setup).text, "outline",
                     digest_text(outline).text, "size", size);
}

/* The baseline that shares `column` with the present and was used `age` before the latest such; NULL if none. */
static json_t *load(const plan *p, const json_t *present, const char *column, int64_t age) {
    char *sql = xformat("SELECT body FROM baselines WHERE %s = ? ORDER BY used DESC LIMIT 1 OFFSET ?", column);
    sqlite3_stmt *row = NULL;
    hearth_status status =
        database_prepare(p->index->database, &row, NULL, sql, "ti", json_text_at(present, column, ""), age);
    json_t *baseline = database_row(row, &status, NULL) ? json_loads(database_text(row, 0), 0, NULL) : NULL;
    sqlite3_finalize(row);
    free(sql);
    return baseline;
}

void baseline_keep(plan *p) {
    sqlite3 *database = p->index->database;
    const char *key = json_text_at(p->baseline, "key", "");
    /* A failure only means that the next question finds another baseline, or makes one. */
    if (!p->is_new_baseline) {
        database_run(database, NULL,
                     "UPDATE baselines SET used = (SELECT max(used) + 1 FROM baselines) "
                     "WHERE key = ? AND used < (SELECT max(used) FROM baselines)",
                     "t", key);
        return;
    }
    char *body = json_dumps(p->baseline, JSON_COMPACT);
    database_run(
        database, NULL,
        "INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, (SELECT coalesce(max(used), 0) + 1 FROM baselines), ?)",
        "tttt", key, json_text_at(p->baseline, "setup", ""), json_text_at(p->baseline, "outline", ""), body);
    database_run(database, NULL,
                 "DELETE FROM baselines WHERE key IN (SELECT key FROM baselines ORDER BY used DESC LIMIT -1 OFFSET ?)",
                 "i", (int64_t)KEPT_BASELINES);
    free(body);
}

static json_t *map_of(const json_t *baseline) {
    const json_t *segments = json_object_get(baseline, "segments");
    for (size_t i = 0; i < json_array_size(segments); i++)
        if (segment_is(json_array_get(segments, i), "map"))
            return json_array_get(segments, i);
    return NULL;
}

/* A map that leaves most out anyway is not made again for a few new names. */
static bool is_still_good(const plan *p, const json_t *map, int64_t size) {
    json_t *corrections = json_array();
    bool is_good = json_flag_at(map, "is_partial", false) &&
                   llabs(json_integer_at(map, "size", 0) - size) * 100 <= size * MAP_DRIFT_PERCENT &&
                   map_corrections(p->model, p->index, map, corrections) && json_array_size(corrections) == 0;
    json_decref(corrections);
    return is_good;
}

static json_t *choose_map(const plan *p, const json_t *present, size_t budget) {
    static const char *const columns[] = {"outline", "setup"};
    int64_t size = json_integer_at(present, "size", 0);
    json_t *map = NULL;
    for (size_t i = 0; i < COUNT_OF(columns) && !map; i++) {
        json_t *baseline = load(p, present, columns[i], 0);
        json_t *old = map_of(baseline);
        if (old && segment_count(old, "budget") == budget && (i == 0 || is_still_good(p, old, size)))
            map = json_incref(old);
        json_decref(baseline);
    }
    if (!map && (map = map_make(p->model, p->index, budget))) {
        json_object_set_new(map, "budget", json_integer((json_int_t)budget));
        json_object_set_new(map, "size", json_integer(size));
    }
    return map;
}

static json_t *held_segment(const plan *p, held_file *file) {
    json_t *segment =
        segment_of_lines(p->model, file->is_instructions ? "instructions" : "pin", file->name, &file->text, 1,
                         file->lines, file->is_instructions ? ", the project's instructions" : "",
                         file->is_instructions ? "the project's instructions" : "pinned");
    if (file->lines == source_line_count(&file->text))
        json_object_set_new(segment, "source", json_from_text(buffer_text(&file->text.text)));
    return segment;
}

static hearth_status build(plan *p, json_t *present, hearth_error *error) {
    json_t *segments = json_array();
    json_object_set_new(present, "segments", segments);
    json_array_append_new(segments, segment_of_text(p->model, "system", system_text, "Hearth's instructions"));
    for (size_t i = 0; i < p->held.count; i++)
        json_array_append_new(segments, held_segment(p, &p->held.items[i]));
    size_t fixed = segments_tokens(segments) + 3 * MESSAGE_TOKENS;
    if (fixed + SHORTEST_ANSWER > p->context)
        return FAIL_COUNTS(
            error, HEARTH_CONTEXT_EXCEEDED, fixed + SHORTEST_ANSWER, p->context,
            "the instructions and pins need %zu tokens and the context holds %zu; unpin some, or raise --ctx",
            fixed + SHORTEST_ANSWER, p->context);
    /* The map gives way to pins in whole halves, so that an edit to a pin seldom changes its size. */
    size_t spare = p->context - MIN(p->context, fixed + p->context / 4);
    size_t budget = p->map_budget;
    while (budget > spare * 2 / 3)
        budget /= 2;
    json_t *map = budget >= SMALLEST_MAP ? choose_map(p, present, budget) : NULL;
    if (map)
        json_array_insert_new(segments, 1 + (p->held.count && p->held.items[0].is_instructions), map);
    p->baseline = json_incref(present);
    p->is_new_baseline = true;
    return HEARTH_OK;
}

/* False if the segment cannot be brought up to date. */
static bool add_changes(const plan *p, const json_t *segment, json_t *changes) {
    if (segment_is(segment, "map"))
        return map_corrections(p->model, p->index, segment, changes);
    const held_file *now = segment_path(segment) ? plan_held_file(p, segment_path(segment)) : NULL;
    if (!now || segment_has_version(segment, now->text.version))
        return true;
    const char *before = json_text_at(segment, "source", NULL);
    return before && changes_of_file(p, now, before, changes);
}

static void explain_changes(plan *p, const json_t *changes, size_t spared, bool is_kept) {
    for (size_t i = 0, tokens = 0; i < json_array_size(changes); i++) {
        const char *name = segment_path(json_array_get(changes, i));
        tokens += segment_count(json_array_get(changes, i), "tokens");
        if (text_equals(name, segment_path(json_array_get(changes, i + 1))))
            continue;
        json_t *effect =
            is_kept
                ? json_sprintf("%zu tokens of replacement follow the prefix, which spares %zu of it", tokens, spared)
                : json_sprintf("too much changed to tell: the last %zu tokens of the prefix are made anew", spared);
        json_array_append_new(p->invalidated, json_pack("{s:s, s:o}", "path", name, "effect", effect));
        tokens = 0;
    }
}

static void adopt_with_changes(plan *p, json_t *baseline, bool is_latest) {
    const json_t *segments = json_object_get(baseline, "segments");
    json_t *changes = json_array();
    bool is_possible = true;
    size_t spared = 0;
    for (size_t i = 0; i < json_array_size(segments) && is_possible; i++) {
        is_possible = add_changes(p, json_array_get(segments, i), changes);
        spared += json_array_size(changes) ? segment_count(json_array_get(segments, i), "tokens") : 0;
    }
    size_t cost = segments_tokens(changes);
    size_t room = p->context - MIN(p->context, segments_tokens(segments));
    bool is_kept = is_possible && cost <= MAX(ALWAYS_CHEAP, spared / 2) && cost <= room / 3;
    if (is_kept) {
        json_array_clear(p->invalidated);
        json_array_extend(p->changes, changes);
        p->baseline = json_incref(baseline);
    }
    if (is_kept || is_latest)
        explain_changes(p, changes, spared, is_kept);
    json_decref(changes);
}

hearth_status baseline_choose(plan *p, bool must_be_current, hearth_error *error) {
    json_t *present = describe_present(p);
    p->baseline = load(p, present, "key", 0);
    for (int64_t age = 0; !p->baseline && !must_be_current && age < TRIED_BASELINES; age++) {
        json_t *earlier = load(p, present, "setup", age);
        if (earlier)
            adopt_with_changes(p, earlier, age == 0);
        json_decref(earlier);
    }
    hearth_status status = p->baseline ? HEARTH_OK : build(p, present, error);
    json_decref(present);
    return status;
}
