#include "workspace/search/rank.h"

/* Log-odds. docs/workspace.md says where they come from. */
static const double weights[SIGNAL_COUNT] = {
    [SIGNAL_TEXT] = 2.6,    [SIGNAL_PHRASES] = 0.9, [SIGNAL_COVERAGE] = 0.8,  [SIGNAL_NAMES] = 1.1,
    [SIGNAL_DEFINES] = 2,   [SIGNAL_USES] = 1.1,    [SIGNAL_FILE_NAME] = 0.7, [SIGNAL_WHOLE_NAME] = 0.9,
    [SIGNAL_FOLDER] = 2,    [SIGNAL_MENTIONED] = 6, [SIGNAL_MODIFIED] = 1.2,  [SIGNAL_COMMITS] = 0.65,
    [SIGNAL_RECENCY] = 0.7, [SIGNAL_TEST] = -0.4,   [SIGNAL_DOCUMENT] = -2.8, [SIGNAL_OTHER] = -2.8,
    [SIGNAL_FOREIGN] = -3,  [SIGNAL_PARTNER] = 0.9,
};

static double score_of(const file_signals *signals) {
    double score = 0;
    for (int kind = 0; kind < SIGNAL_COUNT; kind++)
        score += weights[kind] * signals->of[kind];
    return score;
}

void rank_files(const workspace_index *index, const search_query *query, ranking *out) {
    file_signals *signals = signals_gather(index, query, out->worth);
    out->count = 0;
    for (size_t f = 0; f < index->files.count; f++) {
        /* Other tests share a failure's words, but do not explain it. */
        double score = score_of(&signals[f]) - (query->is_about_failure ? 2 * signals[f].of[SIGNAL_TEST] : 0);
        size_t place = out->count;
        while (place > 0 && out->items[place - 1].score < score)
            place--;
        if (place == RANKED_FILES)
            continue;
        out->count += out->count < RANKED_FILES;
        memmove(&out->items[place + 1], &out->items[place], (out->count - 1 - place) * sizeof(ranked_file));
        out->items[place] = (ranked_file){index->files.items[f], score, signals[f]};
    }
    free(signals);
}

double rank_unnamed_score(const ranked_file *ranked) {
    return ranked->score - weights[SIGNAL_MENTIONED] * ranked->signals.of[SIGNAL_MENTIONED];
}

bool rank_has_evidence(const ranked_file *ranked) {
    const float *of = ranked->signals.of;
    return ranked->signals.terms || of[SIGNAL_MENTIONED] > 0 || of[SIGNAL_PARTNER] > 0;
}

static void add_clause(buffer *out, bool applies, const char *clause) {
    if (applies)
        buffer_format(out, "%s%s", out->size ? "; " : "", clause);
}

static void add_terms(buffer *out, const char *clause, uint64_t set, const search_query *query) {
    enum { MOST_LISTED = 5 };
    add_clause(out, set != 0, clause);
    for (size_t t = 0, listed = 0; t < query->count && listed < MOST_LISTED; t++)
        if (set >> t & 1)
            buffer_format(out, "%s%s", listed++ ? ", " : " ", query->terms[t].text);
}

char *rank_reason(const ranked_file *ranked, const search_query *query) {
    const float *of = ranked->signals.of;
    buffer out = {0};
    add_clause(&out, of[SIGNAL_MENTIONED] > 0, "named in the question or log");
    add_terms(&out, "defines", ranked->signals.defined, query);
    add_terms(&out, "has", ranked->signals.terms & ~ranked->signals.defined, query);
    add_clause(&out, of[SIGNAL_FILE_NAME] > 0, "its name matches");
    add_clause(&out, of[SIGNAL_PARTNER] > 0, of[SIGNAL_TEST] > 0 ? "tests a file that matches" : "its test matches");
    add_clause(&out, of[SIGNAL_COMMITS] > 1, "changed by commits on this subject");
    add_clause(&out, of[SIGNAL_MODIFIED] > 0, "has uncommitted changes");
    add_clause(&out, out.size == 0, "no word matches");
    return buffer_take(&out);
}
