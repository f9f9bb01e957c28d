/* The kernel against a float64 reference, and its bitwise promises, for every variant that this CPU can run.
 * It needs only libc, so that it can be cross-compiled and emulated. Usage: test_attention [CASES [FIRST SEED]] */
#include "attention/kernel.h"

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 16, HIDDEN = 0xfc00, HALF_NAN = 0x7e00, HALF_INFINITY = 0x7c00, Q8_BLOCK = 32, Q8_SIZE = 34 };
#define PICK(...) ((const size_t[]){__VA_ARGS__}[below(sizeof(const size_t[]){__VA_ARGS__} / sizeof(size_t))])

static uint64_t seed, random_state;
static attention_kernel *kernel;
static double largest_error;

static size_t below(size_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (random_state >> 33) % limit;
}

static float uniform(float bound) { return bound * ((float)below(1 << 20) / (1 << 19) - 1); }

static void check(bool holds, const char *promise) {
    if (holds)
        return;
    (void)fprintf(stderr, "seed %llu: broken: %s\n", (unsigned long long)seed, promise);
    exit(1);
}

static void put_half(char *to, float value) { memcpy(to, &(_Float16){value}, sizeof(_Float16)); }

static double half_at(const char *from) {
    _Float16 half;
    memcpy(&half, from, sizeof half);
    return half;
}

static char *row_of(const attention_array *array, size_t row, size_t head, size_t stream) {
    return array->data + row * array->row_stride + head * array->head_stride + stream * array->stream_stride;
}

static attention_array array_new(size_t row_size, size_t rows, size_t heads, size_t streams) {
    attention_array array = {calloc(rows * heads * streams, row_size), heads * row_size, row_size,
                             rows * heads * row_size};
    check(array.data, "memory suffices");
    return array;
}

static attention_cache random_cache(const attention_problem *p, size_t head_size) {
    bool quantised = head_size % Q8_BLOCK == 0 && below(3) == 0;
    size_t row_size = quantised ? head_size / Q8_BLOCK * Q8_SIZE : head_size * 2;
    attention_array array = array_new(row_size, p->positions, p->kv_heads, p->streams);
    for (size_t at = 0; at < p->streams * array.stream_stride; at += 2) {
        if (!quantised)
            put_half(array.data + at, uniform(2));
        else if (at % Q8_SIZE == 0)
            put_half(array.data + at, uniform(2.0f / 127));
        else
            memcpy(array.data + at, &(uint16_t){below(1 << 16)}, 2);
    }
    return (attention_cache){array, quantised ? ATTENTION_Q8_0 : ATTENTION_F16, head_size};
}

static void read_row(const attention_cache *cache, size_t position, size_t head, size_t stream, double *out) {
    const char *row = row_of(&cache->array, position, head, stream);
    for (size_t i = 0; i < cache->head_size; i++) {
        if (cache->type == ATTENTION_F16) {
            out[i] = half_at(row + 2 * i);
        } else {
            const char *quantised = row + i / Q8_BLOCK * Q8_SIZE;
            out[i] = half_at(quantised) * (int8_t)quantised[2 + i % Q8_BLOCK];
        }
    }
}

static uint16_t *mask_of(const attention_problem *p, size_t token, size_t stream) {
    return (uint16_t *)row_of(&p->mask, token, 0, stream);
}

/* Causal, perhaps with a window, holes, biases, or a token that sees nothing. */
static void fill_mask(const attention_problem *p, size_t depth) {
    size_t window = PICK(1, 40, 200, 600, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX), blind = below(8 * p->tokens);
    bool holes = below(5) == 0, biases = below(5) == 0;
    for (size_t row = 0; row < p->streams * p->tokens; row++) {
        size_t token = row % p->tokens, own = depth + token;
        uint16_t *mask = mask_of(p, token, row / p->tokens);
        for (size_t position = 0; position < p->positions; position++) {
            if (position > own || own - position >= window || token == blind || (holes && below(4) == 0))
                mask[position] = HIDDEN;
            else if (biases)
                put_half((char *)&mask[position], uniform(3));
        }
    }
}

static attention_problem random_problem(void) {
    size_t key_size = PICK(64, 64, 64, 80, 96, 112, 128, 128, 192, 256, 16, 32);
    size_t value_size = below(4) ? key_size : PICK(64, 80, 128, 256), group = PICK(1, 1, 2, 3, 4, 6, 7, 8, 16);
    attention_problem p = {
        .tokens = PICK(1, 1, 2, 3, 8, 33, 70), .kv_heads = PICK(1, 2, 3, 5), .streams = PICK(1, 1, 2)};
    p.heads = p.kv_heads * group;
    /* Keeps the reference quick. */
    size_t depth = below(p.tokens * p.heads * p.streams * (key_size + value_size) > 60000 ? 150 : 1700);
    p.positions = depth + p.tokens + below(600);
    p.keys = random_cache(&p, key_size);
    p.values = random_cache(&p, value_size);
    p.queries = array_new(key_size * sizeof(float), p.tokens, p.heads, p.streams);
    p.output = array_new(value_size * sizeof(float), p.tokens, p.heads, p.streams);
    p.mask = array_new(p.positions * sizeof(uint16_t), p.tokens, 1, p.streams);
    fill_mask(&p, depth);
    float sharpness = PICK(1, 3, 30);
    for (size_t i = 0; i < p.streams * p.tokens * p.heads * key_size; i++)
        ((float *)p.queries.data)[i] = uniform(sharpness);
    float *sinks = below(3) ? NULL : malloc(p.heads * sizeof *sinks);
    for (size_t head = 0; sinks && head < p.heads; head++)
        sinks[head] = uniform(8);
    p.sinks = sinks;
    p.scale = 1 / sqrtf(key_size);
    p.soft_cap = PICK(0, 0, 0, 5, 50);
    return p;
}

static void problem_free(const attention_problem *p) {
    const void *blocks[] = {p->keys.array.data, p->values.array.data, p->queries.data,
                            p->output.data,     p->mask.data,         p->sinks};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free((void *)blocks[i]);
}

typedef struct {
    const attention_problem *problem;
    unsigned index, count;
    pthread_t thread;
} worker;

static void *work(void *context) {
    const worker *self = context;
    attention_run(kernel, self->problem, self->index, self->count);
    return NULL;
}

static void run(const attention_problem *p, unsigned threads) {
    for (size_t stream = 0; stream < p->streams; stream++)
        memset(row_of(&p->output, 0, 0, stream), 0xff, p->tokens * p->output.row_stride);
    worker workers[MAX_THREADS + 1];
    for (unsigned i = 0; i < threads; i++) {
        workers[i] = (worker){.problem = p, .index = i, .count = threads};
        check(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "a thread starts");
    }
    for (unsigned i = 0; i < threads; i++)
        pthread_join(workers[i].thread, NULL);
}

static double length_of(const double *vector, size_t size) {
    double squares = 0;
    for (size_t i = 0; i < size; i++)
        squares += vector[i] * vector[i];
    return sqrt(squares);
}

static void check_row(const attention_problem *p, size_t token, size_t head, size_t stream) {
    const float *query = (float *)row_of(&p->queries, token, head, stream);
    const float *output = (float *)row_of(&p->output, token, head, stream);
    size_t kv_head = head / (p->heads / p->kv_heads);
    double total = p->sinks ? exp((double)p->sinks[head]) : 0, largest_lengths = 0, sums[256] = {0}, cell[256] = {0};
    for (size_t i = 0; i < p->keys.head_size; i++)
        cell[i] = query[i];
    double query_length = length_of(cell, p->keys.head_size);
    for (size_t position = 0; position < p->positions; position++) {
        const uint16_t *bias = mask_of(p, token, stream) + position;
        if (*bias == HIDDEN)
            continue;
        read_row(&p->keys, position, kv_head, stream, cell);
        double score = 0;
        for (size_t i = 0; i < p->keys.head_size; i++)
            score += query[i] * cell[i] * p->scale;
        largest_lengths = fmax(largest_lengths, query_length * length_of(cell, p->keys.head_size));
        double weight = exp((p->soft_cap ? p->soft_cap * tanh(score / p->soft_cap) : score) + half_at((char *)bias));
        total += weight;
        read_row(&p->values, position, kv_head, stream, cell);
        for (size_t i = 0; i < p->values.head_size; i++)
            sums[i] += weight * cell[i];
    }
    /* Values, at most 2, keep 14 bits. Queries and keys keep 16 bits of their length. */
    double tolerance = 2e-4 + 6e-5 * largest_lengths * p->scale;
    for (size_t i = 0; i < p->values.head_size; i++) {
        double error = fabs(output[i] - (total ? sums[i] / total : 0)) / tolerance;
        check(error < 1, "the result is close to the reference");
        largest_error = fmax(largest_error, error);
    }
}

static void check_against_reference(const attention_problem *p) {
    check_row(p, 0, 0, 0);
    check_row(p, p->tokens - 1, p->heads - 1, p->streams - 1);
    for (int sample = 0; sample < 8; sample++) {
        size_t token = below(p->tokens), head = below(p->heads);
        check_row(p, token, head, below(p->streams));
    }
}

static attention_problem some_tokens(attention_problem p, size_t first, size_t count) {
    p.queries.data += first * p.queries.row_stride;
    p.output.data += first * p.output.row_stride;
    p.mask.data += first * p.mask.row_stride;
    p.tokens = count;
    return p;
}

/* Drops some of the trailing positions that no token sees. */
static attention_problem less_padded(attention_problem p) {
    size_t needed = 1;
    for (size_t row = 0; row < p.streams * p.tokens; row++)
        for (size_t position = needed; position < p.positions; position++)
            if (mask_of(&p, row % p.tokens, row / p.tokens)[position] != HIDDEN)
                needed = position + 1;
    p.positions = below(2) ? needed : needed + below(p.positions - needed + 1);
    return p;
}

/* Fills every cell that `token` cannot see with NaN or infinity, though other tokens may see it. */
static void spoil_hidden_cells(const attention_problem *p, size_t token) {
    const attention_array *caches[] = {&p->keys.array, &p->values.array};
    for (size_t cell = 0; cell < p->streams * p->positions; cell++) {
        size_t position = cell % p->positions, stream = cell / p->positions;
        if (mask_of(p, token, stream)[position] != HIDDEN)
            continue;
        for (size_t i = 0; i < 2; i++) {
            uint16_t *row = (uint16_t *)row_of(caches[i], position, 0, stream), junk = PICK(HALF_NAN, HALF_INFINITY);
            for (size_t at = 0; at < caches[i]->row_stride / sizeof *row; at++)
                row[at] = junk;
        }
    }
}

static void check_same_bits(const attention_problem *p, const char *expected, size_t first, size_t count,
                            const char *promise) {
    for (size_t stream = 0; stream < p->streams; stream++) {
        const char *rows = row_of(&p->output, first, 0, stream);
        check(!memcmp(rows, expected + (rows - p->output.data), count * p->output.row_stride), promise);
    }
}

static void check_case(void) {
    attention_problem p = random_problem();
    run(&p, 1);
    check_against_reference(&p);
    char *expected = malloc(p.streams * p.output.stream_stride);
    check(expected, "memory suffices");
    memcpy(expected, p.output.data, p.streams * p.output.stream_stride);

    run(&p, PICK(2, 3, 5, MAX_THREADS, MAX_THREADS + 1));
    check_same_bits(&p, expected, 0, p.tokens, "threads change nothing");

    for (size_t first = 0, count; first < p.tokens; first += count) {
        count = below(2) ? 1 : 1 + below(p.tokens - first);
        attention_problem part = less_padded(some_tokens(p, first, count));
        run(&part, PICK(1, 2, 4));
    }
    check_same_bits(&p, expected, 0, p.tokens, "batches and padding change nothing");

    size_t token = below(p.tokens), count = p.tokens - token < 3 ? 1 : 3;
    spoil_hidden_cells(&p, token);
    attention_problem part = some_tokens(p, token, count);
    run(&part, PICK(1, 2));
    check_same_bits(&p, expected, token, 1, "hidden cells change nothing");
    free(expected);
    problem_free(&p);
}

static void fill_halves(const attention_array *array, float value) {
    for (size_t at = 0; at < array->stream_stride; at += 2)
        put_half(array->data + at, value);
}

/* Equal cells make the integer sums as large as they can be, and the result is that value, even NaN. */
static void check_equal_cells(size_t size, float query, float key, float value) {
    attention_problem p = {.tokens = 1, .positions = 700, .heads = 1, .kv_heads = 1, .streams = 1, .scale = 1};
    p.keys = (attention_cache){array_new(size * 2, p.positions, 1, 1), ATTENTION_F16, size};
    p.values = (attention_cache){array_new(size * 2, p.positions, 1, 1), ATTENTION_F16, size};
    p.queries = array_new(size * sizeof(float), 1, 1, 1);
    p.output = array_new(size * sizeof(float), 1, 1, 1);
    p.mask = array_new(p.positions * sizeof(uint16_t), 1, 1, 1);
    fill_halves(&p.keys.array, key);
    fill_halves(&p.values.array, value);
    for (size_t i = 0; i < size; i++)
        ((float *)p.queries.data)[i] = query;
    run(&p, 1);
    for (size_t i = 0; i < size; i++) {
        float got = ((float *)p.output.data)[i];
        check(isnan(query + key + value) ? isnan(got) : fabsf(got - value) <= 2e-4f * fabsf(value),
              "equal cells give their value");
    }
    problem_free(&p);
}

static void check_extremes(void) {
    const float numbers[] = {0, 0x1p-24f, 1, -65504, 65504, NAN};
    const size_t count = sizeof numbers / sizeof *numbers;
    for (seed = 0; seed < count * count * count; seed++)
        check_equal_cells(seed % 5 ? 64 : 256, numbers[seed % count], numbers[seed / count % count],
                          numbers[seed / count / count]);
}

int main(int argc, char **argv) {
    uint64_t cases = argc > 1 ? strtoull(argv[1], NULL, 10) : 60, first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    const attention_variant *variant;
    for (size_t i = 0; (variant = attention_variant_at(i)); i++) {
        kernel = attention_kernel_new(variant, MAX_THREADS);
        check(kernel, "memory suffices");
        check_extremes();
        largest_error = 0;
        for (seed = first; seed < first + cases; seed++) {
            random_state = seed;
            check_case();
        }
        printf("%s: %llu cases, errors up to %.2f of the tolerance\n", attention_variant_name(variant),
               (unsigned long long)cases, largest_error);
        attention_kernel_free(kernel);
    }
    return 0;
}
