/* How many tokens the map and each question's code may take. They follow the machine's speed as it was when the
 * workspace was first used with the model, and then stay, so that the prefix does. */
#include "session/session.h"
#include "workspace/prompt/plan.h"

enum {
    PREFIX_SECONDS = 20, /* paid once */
    CODE_SECONDS = 6,    /* paid at each question */
    SMALLEST_MAP = 512,
    LARGEST_MAP = 8192,
    LEAST_CODE = 768,
    MOST_CODE = 4096,
};

/* In powers of two, so that a noisy measurement seldom matters. */
static size_t sized(int64_t tokens, size_t least, size_t most) {
    size_t size = most;
    while (size > least && (int64_t)size > tokens)
        size /= 2;
    return MAX(size, least);
}

static hearth_status settled_speed(plan *p, int64_t *speed, hearth_error *error) {
    const char *identity = hearth_model_profile(p->model)->identity;
    sqlite3 *database = p->index->database;
    TRY(database_integer(database, speed, error, "SELECT tokens_per_second FROM speeds WHERE identity = ?", "t",
                         identity));
    if (*speed > 0)
        return HEARTH_OK;
    *speed = (int64_t)session_prefill_speed(p->session) + 1;
    return database_run(database, error, "INSERT OR REPLACE INTO speeds VALUES (?, ?)", "ti", identity, *speed);
}

hearth_status budget_choose(plan *p, const json_t *record, hearth_error *error) {
    p->context = hearth_model_profile(p->model)->context;
    int64_t speed = 0;
    TRY(settled_speed(p, &speed, error));
    size_t map = MIN(sized(speed * PREFIX_SECONDS, SMALLEST_MAP, LARGEST_MAP), p->context / 4);
    size_t code = MIN(sized(speed * CODE_SECONDS, LEAST_CODE, MOST_CODE), p->context / 4);
    p->map_budget = MIN((size_t)json_integer_at(record, "map_tokens", (int64_t)map), p->context);
    p->code_budget = MIN((size_t)json_integer_at(record, "code_tokens", (int64_t)code), p->context);
    size_t answer = p->context / (p->tools || text_equals(json_text_at(p->request, "mode", NULL), "edit") ? 5 : 8);
    size_t asked = MIN((size_t)json_integer_at(p->request, "max_tokens", 0), p->context / 2);
    p->reserved = MAX(MAX(answer, asked), SHORTEST_ANSWER);
    return HEARTH_OK;
}
