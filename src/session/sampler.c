/* The order is: penalties, biases, temperature, min-p, top-k, top-p. */
#include "session/sampler.h"

#include "base/hash.h"

#include <math.h>

enum { DEFAULT_REPEAT_WINDOW = 64, LANES = 16 };
/* A token less likely than this, against the likeliest, adds nothing to a sum of floats. */
static const float negligible = 1e-10F;

static hearth_status check_range(const char *name, float value, float low, float high, hearth_error *error) {
    return value >= low && value <= high
               ? HEARTH_OK
               : FAIL(error, HEARTH_INVALID, "%s must be from %g to %g, not %g", name, low, high, value);
}

hearth_status sampler_init(sampler *chooser, const hearth_sampling *settings, size_t vocab_size, hearth_error *error) {
    *chooser = (sampler){.settings = *settings, .vocab_size = vocab_size};
    TRY(check_range("temperature", settings->temperature, 0, 100, error));
    TRY(check_range("top_p", settings->top_p, 0, 1, error));
    TRY(check_range("min_p", settings->min_p, 0, 1, error));
    TRY(check_range("repeat_penalty", settings->repeat_penalty, 0, 100, error));
    TRY(check_range("presence_penalty", settings->presence_penalty, -100, 100, error));
    TRY(check_range("frequency_penalty", settings->frequency_penalty, -100, 100, error));
    for (size_t i = 0; i < settings->bias_count; i++) {
        if ((uint32_t)settings->biases[i].token >= vocab_size)
            return FAIL(error, HEARTH_INVALID, "token %d has a bias, but is outside the vocabulary",
                        settings->biases[i].token);
        TRY(check_range("a logit bias", settings->biases[i].bias, -INFINITY, 1e6F, error));
    }
    return HEARTH_OK;
}

void sampler_free(sampler *chooser) {
    free(chooser->adjusted);
    free(chooser->candidates);
}

static void penalize(sampler *chooser, const float *logits, const sampled_history *history) {
    const hearth_sampling *settings = &chooser->settings;
    float *adjusted = chooser->adjusted;
    float repeat = settings->repeat_penalty;
    size_t window = MIN(history->count, settings->repeat_window ? settings->repeat_window : DEFAULT_REPEAT_WINDOW);
    for (size_t i = history->count - window; repeat > 0 && i < history->count; i++) {
        float logit = logits[history->tokens[i]];
        adjusted[history->tokens[i]] = logit > 0 ? logit / repeat : logit * repeat;
    }
    if (settings->presence_penalty == 0 && settings->frequency_penalty == 0)
        return;
    uint8_t *seen = xcalloc(chooser->vocab_size, 1);
    for (size_t i = history->prompt_length; i < history->count; i++) {
        hearth_token token = history->tokens[i];
        adjusted[token] -= settings->frequency_penalty + (seen[token] ? 0 : settings->presence_penalty);
        seen[token] = 1;
    }
    free(seen);
}

static const float *adjust(sampler *chooser, const float *logits, const sampled_history *history,
                           const uint32_t *allowed) {
    const hearth_sampling *settings = &chooser->settings;
    if (!allowed && !settings->bias_count && (settings->repeat_penalty == 0 || settings->repeat_penalty == 1) &&
        settings->presence_penalty == 0 && settings->frequency_penalty == 0)
        return logits;
    if (!chooser->adjusted)
        chooser->adjusted = xrealloc(NULL, chooser->vocab_size, sizeof(float));
    memcpy(chooser->adjusted, logits, chooser->vocab_size * sizeof(float));
    penalize(chooser, logits, history);
    for (size_t i = 0; i < settings->bias_count; i++)
        chooser->adjusted[settings->biases[i].token] += settings->biases[i].bias;
    for (size_t token = 0; allowed && token < chooser->vocab_size; token++)
        if (!(allowed[token / 32] >> token % 32 & 1))
            chooser->adjusted[token] = -INFINITY;
    return chooser->adjusted;
}

/* In lanes, so that the compiler can use vectors. NaN never wins. */
static float largest(const float *values, size_t count) {
    float lanes[LANES];
    float best = -INFINITY;
    size_t at = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        lanes[lane] = -INFINITY;
    for (; at + LANES <= count; at += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] = values[at + lane] > lanes[lane] ? values[at + lane] : lanes[lane];
    for (; at < count; at++)
        best = values[at] > best ? values[at] : best;
    for (size_t lane = 0; lane < LANES; lane++)
        best = MAX(lanes[lane], best);
    return best;
}

static bool goes_before(candidate a, candidate b) {
    return a.weight > b.weight || (a.weight == b.weight && a.token < b.token);
}

static void sift_down(candidate *heap, size_t count, size_t at) {
    candidate moved = heap[at];
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Moves the likeliest to the end, likeliest last, until there are `most` or they weigh `enough`. Returns how many.
 * A heap, because usually a few of 150,000 are needed. */
static size_t take_likeliest(candidate *all, size_t count, size_t most, double enough) {
    for (size_t at = count / 2; at-- > 0;)
        sift_down(all, count, at);
    size_t left = count;
    for (double weight = 0; left > 0 && count - left < most && weight < enough;) {
        candidate first = all[0];
        all[0] = all[--left];
        sift_down(all, left, 0);
        all[left] = first;
        weight += first.weight;
    }
    return count - left;
}

static double weight_of(const candidate *candidates, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += candidates[i].weight;
    return sum;
}

/* Leaves the `most` likeliest at the front, the least likely first. */
static size_t keep_likeliest(candidate *all, size_t count, size_t most) {
    size_t taken = take_likeliest(all, count, most, INFINITY);
    memmove(all, all + count - taken, taken * sizeof *all);
    return taken;
}

/* The tokens that pass min-p and top-k, with their logits as weights. Each time enough have gathered, the bar rises to
 * the k-th best so far, so most of the vocabulary costs one comparison. */
static size_t gather(sampler *chooser, const float *logits, float best) {
    const hearth_sampling *settings = &chooser->settings;
    candidate *kept = chooser->candidates;
    size_t most = settings->top_k ? settings->top_k : chooser->vocab_size;
    size_t count = 0;
    float lowest = best + settings->temperature * logf(MAX(settings->min_p, negligible));
    for (size_t token = 0; token < chooser->vocab_size; token++) {
        if (!(logits[token] >= lowest))
            continue;
        kept[count++] = (candidate){logits[token], (hearth_token)token};
        if (count == 4 * most) {
            count = keep_likeliest(kept, count, most);
            lowest = kept[0].weight;
        }
    }
    return count > most ? keep_likeliest(kept, count, most) : count;
}

static hearth_token draw(sampler *chooser, const float *logits, float best, double uniform) {
    const hearth_sampling *settings = &chooser->settings;
    if (!chooser->candidates)
        chooser->candidates = xrealloc(NULL, chooser->vocab_size, sizeof(candidate));
    candidate *kept = chooser->candidates;
    size_t count = gather(chooser, logits, best);
    for (size_t i = 0; i < count; i++)
        kept[i].weight = expf((kept[i].weight - best) / settings->temperature);
    if (settings->top_p > 0 && settings->top_p < 1) {
        size_t taken = take_likeliest(kept, count, count, settings->top_p * weight_of(kept, count));
        kept += count - taken;
        count = taken;
    }
    double target = uniform * weight_of(kept, count);
    for (size_t i = 0; i < count; i++)
        if ((target -= kept[i].weight) < 0 || i + 1 == count)
            return kept[i].token;
    return HEARTH_NO_TOKEN;
}

hearth_token sampler_pick(sampler *chooser, const float *logits, const sampled_history *history,
                          const uint32_t *allowed) {
    logits = adjust(chooser, logits, history, allowed);
    float best = largest(logits, chooser->vocab_size);
    if (!isfinite(best))
        return HEARTH_NO_TOKEN;
    if (chooser->settings.temperature == 0) {
        hearth_token token = 0;
        while (logits[token] != best)
            token++;
        return token;
    }
    /* Keyed by position, not by how many draws came before, so that drafts cannot shift it. */
    uint64_t key[] = {chooser->settings.seed, history->count, allowed != NULL};
    return draw(chooser, logits, best, (double)(digest_of(key, sizeof key).low >> 11) * 0x1p-53);
}

float logprobs_of(const float *logits, size_t vocab_size, hearth_token chosen, hearth_logprob *top, size_t top_count) {
    float best = largest(logits, vocab_size);
    float lowest = best + logf(negligible);
    double sum = 0;
    for (size_t i = 0; i < top_count; i++)
        top[i] = (hearth_logprob){HEARTH_NO_TOKEN, -INFINITY};
    for (size_t token = 0; token < vocab_size; token++) {
        float logit = logits[token];
        sum += logit >= lowest ? expf(logit - best) : 0;
        size_t place = top_count;
        for (; place > 0 && logit > top[place - 1].logprob; place--)
            if (place < top_count)
                top[place] = top[place - 1];
        if (place < top_count)
            top[place] = (hearth_logprob){(hearth_token)token, logit};
    }
    float total = best + (float)log(sum);
    for (size_t i = 0; i < top_count; i++)
        top[i].logprob -= total;
    return logits[chosen] - total;
}
