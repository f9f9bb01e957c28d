#include "session/prediction.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LOOK_AHEAD = 3 };

/* How often the caller is right, until the output shows better. It counts as this many guesses. */
static const float expected_right = 0.88F;
static const float expected_weight = 10;

/* How many of the coming tokens spell this one, in any case; 0 if they do not. " Monday" may be one, " monday" two. */
static size_t spelled_by(const hearth_model *model, hearth_token token, const hearth_token *coming, size_t count) {
    size_t left = 0, used = 0;
    const char *rest = hearth_token_bytes(model, token, &left);
    for (size_t size = 0; left && used < count; used++, rest += size, left -= size) {
        const char *bytes = hearth_token_bytes(model, coming[used], &size);
        if (size > left || strncasecmp(bytes, rest, size) != 0)
            return 0;
    }
    return left ? 0 : used;
}

static bool starts_with_punctuation(const hearth_model *model, hearth_token token) {
    size_t size = 0;
    const char *bytes = hearth_token_bytes(model, token, &size);
    return size && ispunct((unsigned char)*bytes);
}

void prediction_follow(prediction *expected, const hearth_model *model, hearth_token token) {
    size_t left = expected->tokens.count - expected->next;
    if (left == 0)
        return;
    const hearth_token *coming = expected->tokens.items + expected->next;
    /* The first token is never drafted, so it says nothing of how drafts fare. */
    expected->guesses += expected->next > 0;
    expected->right += expected->next > 0 && token == coming[0];
    bool is_mark = starts_with_punctuation(model, token), awaits_mark = starts_with_punctuation(model, coming[0]);
    /* A mark before a word was put in, even if another like it follows that word. */
    if (is_mark && !awaits_mark)
        return;
    for (size_t i = 0; i < MIN(left, LOOK_AHEAD); i++) {
        size_t used = spelled_by(model, token, coming + i, left - i);
        if (used) {
            expected->next += i + used;
            return;
        }
    }
    /* A word replaces a word, and a mark a mark. Otherwise the token was put in. */
    expected->next += is_mark == awaits_mark;
}

size_t prediction_propose(const prediction *expected, const drafter *drafts, hearth_token *draft, size_t most) {
    float chance =
        ((float)expected->right + expected_weight * expected_right) / ((float)expected->guesses + expected_weight);
    size_t count = drafter_best_length(drafts, chance, MIN(most, expected->tokens.count - expected->next));
    if (count)
        memcpy(draft, expected->tokens.items + expected->next, count * sizeof *draft);
    return count;
}
