/* Measures, once for each identity, what an engine does exactly: an engine's word is only a reason to try.
 * Each trial evaluates the same tokens in two ways and compares whole rows of logits, bit for bit. */
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "session/private.h"

#include <math.h>

enum { SHORT_RUN = 8, TAIL = 3, FINE_GRID = 8, MOST_TIMED_FREE_ROWS = 10 };

typedef struct trial {
    hearth_model *model;
    hearth_engine_sequence *sequence;
    hearth_token *tokens;
    size_t width;
    float *rows;
    digest *expected; /* of the logits after each token; zero where none were seen */
    size_t capacity;
    bool agrees;
    hearth_error error; /* the first failure, after which nothing more is done */
} trial;

static bool working(const trial *run) { return run->error.status == HEARTH_OK; }

static size_t length(const trial *run) { return run->model->engine->length(run->sequence); }

static void keep(trial *run, size_t count) {
    if (working(run))
        run->error.status = run->model->engine->truncate(run->sequence, count, &run->error);
}

/* Evaluates tokens [from, from + count), and compares each row with the first that was seen at its position. */
static void step(trial *run, size_t from, size_t count, size_t rows) {
    if (!working(run) || !(run->agrees &= length(run) == from))
        return;
    rows = MIN(MIN(rows, count), run->model->info.max_rows);
    hearth_eval eval = {.tokens = run->tokens + from, .count = count, .rows = rows, .logits = run->rows};
    run->error.status = run->model->engine->eval(run->sequence, &eval, &run->error);
    for (size_t row = 0; row < rows && working(run); row++) {
        digest seen = digest_of(run->rows + row * run->width, run->width * sizeof(float));
        digest *expected = &run->expected[from + count - rows + row];
        if (digest_equals(*expected, (digest){0}))
            *expected = seen;
        run->agrees &= digest_equals(*expected, seen);
    }
}

/* Starts a comparison from an empty sequence; with `afresh`, against nothing seen before. */
static void begin(trial *run, bool afresh) {
    keep(run, 0);
    run->agrees = true;
    if (afresh)
        memset(run->expected, 0, run->capacity * sizeof(digest));
}

/* Leaves other tokens' state past the first SHORT_RUN, for a rewind or a load to get rid of. */
static void stray(trial *run) {
    hearth_eval eval = {.tokens = run->tokens + run->capacity - SHORT_RUN, .count = SHORT_RUN};
    if (working(run))
        run->error.status = run->model->engine->eval(run->sequence, &eval, &run->error);
}

static bool load_is_exact(trial *run, void *const *saved, const size_t *sizes) {
    hearth_error ignored;
    begin(run, false);
    for (size_t i = 0; i < 2 && working(run); i++) {
        if (run->model->engine->load(run->sequence, i * SHORT_RUN, (i + 1) * SHORT_RUN, saved[i], sizes[i], &ignored))
            return false;
        if (i == 0)
            stray(run);
    }
    step(run, 2 * SHORT_RUN, TAIL, 1);
    return run->agrees;
}

static void measure_reuse(trial *run, measured *found) {
    const hearth_engine_model_info *info = &run->model->info;
    void *saved[2] = {NULL, NULL};
    size_t sizes[2] = {0, 0};
    hearth_error ignored;
    found->saves = info->saves;
    begin(run, true);
    for (size_t i = 0; i < 2; i++) {
        step(run, i * SHORT_RUN, SHORT_RUN, 1);
        found->saves = found->saves && working(run) && run->agrees &&
                       !run->model->engine->save(run->sequence, i * SHORT_RUN, (i + 1) * SHORT_RUN, &saved[i],
                                                 &sizes[i], &ignored);
    }
    step(run, 2 * SHORT_RUN, TAIL, 1);
    /* Again from empty, which shows that the engine repeats itself at all. */
    begin(run, false);
    step(run, 0, SHORT_RUN, 1);
    found->appends = run->agrees;
    if (info->rewinds) {
        stray(run);
        keep(run, SHORT_RUN);
        step(run, SHORT_RUN, SHORT_RUN, 1);
        step(run, 2 * SHORT_RUN, TAIL, 1);
        found->rewinds = run->agrees;
    }
    found->saves = found->saves && found->appends && load_is_exact(run, saved, sizes);
    free(saved[0]);
    free(saved[1]);
}

/* Whether `total` tokens, in chunks of many sizes that are multiples of `grid`, give what one chunk of them gave. */
static bool pieces_agree(trial *run, size_t grid, size_t total) {
    static const size_t multiples[] = {1, 2, 1, 3, 4, 5, 7, 8, 9, 13, 17, 31};
    size_t rows = grid == 1 ? run->model->info.max_rows : 1;
    begin(run, false);
    for (size_t at = 0, i = 0; at < total && run->agrees; i++) {
        size_t count = MIN(grid * multiples[i % COUNT_OF(multiples)], total - at);
        step(run, at, count, at + count + rows > total ? rows : i % 2);
        at += count;
    }
    for (size_t i = 0; i < TAIL; i++)
        step(run, total + i, 1, 1);
    return run->agrees && working(run);
}

static void whole(trial *run, size_t total, size_t rows, bool single_tail) {
    begin(run, true);
    step(run, 0, total, rows);
    for (size_t i = 0; i < TAIL; i += single_tail ? 1 : TAIL)
        step(run, total + i, single_tail ? 1 : TAIL, TAIL);
}

static void measure_shapes(trial *run, measured *found) {
    const hearth_engine_model_info *info = &run->model->info;
    size_t total = info->batch_size;
    /* A short trial rules most engines out before the long one. */
    whole(run, SHORT_RUN, SHORT_RUN, false);
    bool promising = pieces_agree(run, 1, SHORT_RUN);
    if (promising) {
        whole(run, total, info->max_rows, false);
        promising = pieces_agree(run, 1, total);
    }
    if (promising) {
        found->grid = 1;
        found->chunk = (uint32_t)total;
        return;
    }
    whole(run, total, 1, true);
    const size_t grids[] = {FINE_GRID, info->grid};
    for (size_t i = 0; i < COUNT_OF(grids) && found->chunk < total; i++) {
        if (total % grids[i] == 0 && grids[i] < total && pieces_agree(run, grids[i], total)) {
            found->grid = (uint32_t)grids[i];
            found->chunk = (uint32_t)total;
        }
    }
}

static void measure_speed(trial *run, measured *found) {
    size_t count = MIN(found->chunk, 32);
    begin(run, true);
    double start = clock_ms();
    step(run, 0, count, 1);
    found->prefill_speed = (double)count * 1000 / (clock_ms() - start);
}

static double fastest_step_ms(trial *run, size_t rows) {
    double least = INFINITY;
    for (int round = 0; round < 3; round++) {
        begin(run, true);
        double start = clock_ms();
        step(run, 0, rows, rows);
        least = fmin(least, clock_ms() - start);
    }
    return least;
}

/* Only for a grid of 1, where the length of drafts cannot change the output. */
static void measure_free_rows(trial *run, measured *found) {
    double one = fastest_step_ms(run, 1), each_more = (fastest_step_ms(run, SHORT_RUN) - one) / (SHORT_RUN - 1);
    /* Deep in a context, attention makes rows dearer than they are here. */
    double free_rows = each_more > 0 ? 0.7 * one / each_more : 0;
    found->free_rows = MAX(found->free_rows, (uint32_t)MIN(free_rows, MOST_TIMED_FREE_ROWS));
}

static hearth_status measure(hearth_model *model, measured *found, hearth_error *error) {
    const hearth_engine_model_info *info = &model->info;
    *found = (measured){.grid = info->grid, .chunk = info->grid, .free_rows = info->free_rows};
    if (!info->appends || info->batch_size < SHORT_RUN || info->context < 4 * SHORT_RUN)
        return HEARTH_OK;
    trial run = {
        .model = model, .width = info->vocab_size, .capacity = MAX(info->batch_size, 3 * SHORT_RUN) + SHORT_RUN};
    run.tokens = xcalloc(run.capacity, sizeof *run.tokens);
    run.expected = xcalloc(run.capacity, sizeof *run.expected);
    run.rows = xcalloc(info->max_rows * run.width, sizeof *run.rows);
    uint64_t seed = 1;
    for (size_t i = 0; i < run.capacity; i++)
        run.tokens[i] = (hearth_token)(run.width / 8 + random_next(&seed) % (run.width / 2 + 1));
    run.error.status = model->engine->sequence_open(model->handle, &model->spare, &run.error);
    run.sequence = model->spare;
    measure_reuse(&run, found);
    if (found->appends && info->may_ignore_shape && info->batch_size + TAIL <= info->context)
        measure_shapes(&run, found);
    measure_speed(&run, found);
    if (found->grid == 1 && info->max_rows >= SHORT_RUN)
        measure_free_rows(&run, found);
    keep(&run, 0);
    free(run.rows);
    free(run.expected);
    free(run.tokens);
    if (!working(&run) && error)
        *error = run.error;
    return run.error.status;
}

static char *calibration_path(const hearth_model *model) {
    char *name = xformat("calibrations/%s.json", digest_text(model->calibration_key).text);
    char *path = home_path(HOME_CACHE, name);
    free(name);
    return path;
}

static bool calibration_load(hearth_model *model) {
    char *path = calibration_path(model);
    json_t *saved = NULL;
    json_read_file(path, 64 * KIB, &saved, NULL);
    measured *found = &model->measured;
    *found = (measured){.grid = (uint32_t)json_integer_at(saved, "grid", 0),
                        .chunk = (uint32_t)json_integer_at(saved, "chunk", 0),
                        .free_rows = (uint32_t)json_integer_at(saved, "free_rows", 0),
                        .appends = json_flag_at(saved, "appends", false),
                        .rewinds = json_flag_at(saved, "rewinds", false) && model->info.rewinds,
                        .saves = json_flag_at(saved, "saves", false) && model->info.saves,
                        .prefill_speed = json_number_at(saved, "prefill_tokens_per_second", 0)};
    json_decref(saved);
    free(path);
    return found->free_rows && found->grid && found->chunk && found->chunk % found->grid == 0 &&
           found->chunk <= model->info.batch_size;
}

void calibration_save(const hearth_model *model) {
    const measured *found = &model->measured;
    json_t *saved =
        json_pack("{s:i, s:i, s:i, s:b, s:b, s:b, s:f}", "grid", (int)found->grid, "chunk", (int)found->chunk,
                  "free_rows", (int)found->free_rows, "appends", found->appends, "rewinds", found->rewinds, "saves",
                  found->saves, "prefill_tokens_per_second", found->prefill_speed);
    char *path = calibration_path(model);
    char *folder = path_parent(path);
    if (saved && folder_make(folder, NULL) == HEARTH_OK)
        json_write_file(path, saved, NULL);
    free(folder);
    free(path);
    json_decref(saved);
}

hearth_status calibrate(hearth_model *model, uint32_t chosen_grid, hearth_error *error) {
    if (chosen_grid > model->info.batch_size)
        return FAIL_COUNTS(error, HEARTH_UNSUPPORTED, chosen_grid, model->info.batch_size,
                           "a grid of %u is more than the %u tokens that this model evaluates at once", chosen_grid,
                           model->info.batch_size);
    model->calibration_key = digest_chain(identity_digest(model->identity_parts), &chosen_grid, sizeof chosen_grid);
    if (calibration_load(model))
        return HEARTH_OK;
    measured *found = &model->measured;
    TRY(measure(model, found, error));
    if (chosen_grid) {
        bool merges = chosen_grid % found->grid == 0 && chosen_grid <= found->chunk;
        found->chunk = merges ? found->chunk - found->chunk % chosen_grid : chosen_grid;
        found->grid = chosen_grid;
        found->free_rows = model->info.free_rows;
    }
    calibration_save(model);
    return HEARTH_OK;
}
