#include "session/draft.h"

enum { TABLE_BITS = 16, MOST_CANDIDATES = 32, LONGEST_MATCH = 64, FLAT_COST_FROM = 16 };

/* How often a guess is right after a match of 2, 3, 4, 5 to 6, 7 to 10, 11 to 18, 19 to 34 and more tokens, until the
 * output itself shows better. It counts as this many guesses. */
static const float expected_right[DRAFT_CLASSES] = {0.25F, 0.4F, 0.5F, 0.62F, 0.75F, 0.85F, 0.92F, 0.97F};
static const float expected_weight = 6;
/* A draft must promise this much, or a wrong estimate would cost more than a right one gains. */
static const float least_gain = 1.08F;

static size_t class_of(size_t matched) {
    static const size_t longest[DRAFT_CLASSES - 1] = {2, 3, 4, 6, 10, 18, 34};
    size_t class = 0;
    while (class < COUNT_OF(longest) && matched > longest[class])
        class++;
    return class;
}

static size_t pair_slot(const hearth_token *after) {
    uint64_t pair = (uint64_t)(uint32_t)after[-2] << 32 | (uint32_t)after[-1];
    return (size_t)(pair * 0x9E3779B97F4A7C15U >> (64 - TABLE_BITS));
}

static void find_source(drafter *drafts, const hearth_token *tokens, size_t count) {
    size_t candidate = count >= 2 ? drafts->previous.items[count] : 0;
    for (size_t tried = 0; candidate && tried < MOST_CANDIDATES; tried++) {
        size_t matched = 0;
        while (matched < MIN(candidate, LONGEST_MATCH) &&
               tokens[candidate - 1 - matched] == tokens[count - 1 - matched])
            matched++;
        if (matched >= 2 && matched > drafts->matched) {
            drafts->matched = matched;
            drafts->source = candidate;
        }
        candidate = drafts->previous.items[candidate];
    }
}

void drafter_follow(drafter *drafts, const hearth_token *tokens, size_t count) {
    if (!drafts->latest)
        drafts->latest = xcalloc((size_t)1 << TABLE_BITS, sizeof *drafts->latest);
    for (size_t end = drafts->previous.count; end <= count; end++) {
        uint32_t *latest = end >= 2 ? &drafts->latest[pair_slot(tokens + end)] : NULL;
        LIST_PUSH(&drafts->previous, latest ? *latest : 0);
        if (latest)
            *latest = (uint32_t)end;
    }
    if (drafts->matched) {
        bool right = tokens[drafts->source] == tokens[count - 1];
        drafts->guesses[class_of(drafts->matched)]++;
        drafts->right[class_of(drafts->matched)] += right;
        drafts->matched = right ? drafts->matched + 1 : 0;
        drafts->source++;
    }
    find_source(drafts, tokens, count);
}

static float chance_right(const drafter *drafts, size_t matched) {
    size_t class = class_of(matched);
    return ((float)drafts->right[class] + expected_weight * expected_right[class]) /
           ((float)drafts->guesses[class] + expected_weight);
}

/* The time to evaluate `rows` tokens, where one takes 1. A CPU pays for each row. A GPU leaves its one-row kernels,
 * which costs about three steps, and then takes more rows almost for nothing. */
static float cost_of(const drafter *drafts, size_t rows) {
    float each = (float)(rows - 1) / (float)drafts->free_rows;
    return 1 + each + (drafts->free_rows >= FLAT_COST_FROM ? MIN(0.4F * (float)(rows - 1), 3) : 0);
}

/* Weighs a draft as it grows by one token at a time. */
typedef struct weighing {
    size_t length, best;
    float survival, expected, best_gain;
} weighing;

static weighing weighing_start(void) { return (weighing){.survival = 1, .expected = 1, .best_gain = least_gain}; }

static void weigh_next(const drafter *drafts, weighing *draft, float chance) {
    draft->length++;
    draft->survival *= chance;
    draft->expected += draft->survival;
    float gain = draft->expected / cost_of(drafts, draft->length + 1);
    if (gain > draft->best_gain) {
        draft->best_gain = gain;
        draft->best = draft->length;
    }
}

size_t drafter_propose(const drafter *drafts, const hearth_token *tokens, size_t count, hearth_token *draft,
                       size_t most) {
    weighing weighed = weighing_start();
    for (size_t i = 0; drafts->matched && i < most; i++) {
        size_t from = drafts->source + i;
        draft[i] = from < count ? tokens[from] : draft[from - count];
        weigh_next(drafts, &weighed, chance_right(drafts, drafts->matched + i));
    }
    return weighed.best;
}

size_t drafter_best_length(const drafter *drafts, float chance, size_t most) {
    weighing weighed = weighing_start();
    while (weighed.length < most)
        weigh_next(drafts, &weighed, chance);
    return weighed.best;
}

void drafter_free(drafter *drafts) {
    free(drafts->latest);
    free(drafts->previous.items);
}
