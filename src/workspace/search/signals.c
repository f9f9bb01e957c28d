#include "workspace/search/signals.h"

#include <math.h>

typedef struct hit {
    uint32_t file;
    uint8_t term, uses, in_names;
    bool is_defined;
} hit;
typedef LIST(hit) hit_list;

static double rarity(size_t having, size_t total) { return log(1 + ((double)total - having + 0.5) / (having + 0.5)); }

/* BM25's saturation, for a text of `length` times the average. */
static double saturated(double count, double length) { return count / (count + 1.2 * (0.4 + 0.6 * length)); }

static void scale_to_one(file_signals *signals, size_t count, signal_kind kind, double floor) {
    double most = floor;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, signals[i].of[kind]);
    for (size_t i = 0; most > 0 && i < count; i++)
        signals[i].of[kind] /= (float)most;
}

static hit_list find_hits(const workspace_index *index, const search_query *query) {
    hit_list hits = {0};
    for (size_t f = 0; f < index->files.count; f++) {
        for (size_t t = 0; t < query->count; t++) {
            const term *found = terms_find(&index->files.items[f]->terms, query->terms[t].hash);
            if (found)
                LIST_PUSH(&hits, (hit){(uint32_t)f, (uint8_t)t, found->uses, found->in_names, found->is_defined});
        }
    }
    return hits;
}

static void gather_text(const workspace_index *index, const search_query *query, file_signals *signals, double *worth) {
    size_t count = index->files.count;
    double words = 1;
    double symbols = 1;
    for (size_t f = 0; f < count; f++) {
        words += (double)index->files.items[f]->terms.words / (double)count;
        symbols += (double)index->files.items[f]->symbol_count / (double)count;
    }
    hit_list hits = find_hits(index, query);
    size_t having[QUERY_MAX_TERMS] = {0};
    size_t defining[QUERY_MAX_TERMS] = {0};
    for (size_t i = 0; i < hits.count; i++) {
        having[hits.items[i].term]++;
        defining[hits.items[i].term] += hits.items[i].is_defined;
    }
    for (size_t t = 0; t < query->count; t++)
        worth[t] = query->terms[t].weight * rarity(having[t], count);
    for (const hit *at = hits.items; at && at < hits.items + hits.count; at++) {
        const index_entry *file = index->files.items[at->file];
        const query_term *asked = &query->terms[at->term];
        file_signals *out = &signals[at->file];
        double value = worth[at->term];
        out->terms |= 1ULL << at->term;
        out->of[asked->is_word ? SIGNAL_TEXT : SIGNAL_PHRASES] +=
            value * saturated(at->uses, file->terms.words / words);
        out->of[SIGNAL_COVERAGE] += value;
        out->of[SIGNAL_NAMES] += value * saturated(at->in_names, file->symbol_count / symbols / 2);
        out->of[SIGNAL_USES] += asked->is_identifier ? value : 0;
        if (at->is_defined && (asked->is_identifier || !asked->is_word)) {
            out->of[SIGNAL_DEFINES] +=
                asked->weight * (asked->is_identifier ? 1 : 0.4) / sqrt((double)defining[at->term]);
            out->defined |= 1ULL << at->term;
        }
    }
    free(hits.items);
}

static void gather_paths(const workspace_index *index, const search_query *query, file_signals *signals) {
    size_t count = index->files.count;
    hit_list hits = {0};
    size_t having[QUERY_MAX_TERMS] = {0};
    for (size_t f = 0; f < count; f++) {
        for (size_t t = 0; t < query->count; t++) {
            const term *found = terms_find(&index->files.items[f]->path_terms, query->terms[t].hash);
            if (found) {
                LIST_PUSH(&hits, (hit){(uint32_t)f, (uint8_t)t, found->uses, found->in_names, found->is_defined});
                having[t]++;
            }
        }
    }
    for (const hit *at = hits.items; at && at < hits.items + hits.count; at++) {
        const query_term *asked = &query->terms[at->term];
        file_signals *out = &signals[at->file];
        double value = asked->weight * rarity(having[at->term], count) / rarity(1, count + 1);
        out->terms |= 1ULL << at->term;
        out->of[SIGNAL_FILE_NAME] += at->in_names ? value : 0;
        out->of[SIGNAL_FOLDER] += at->uses > at->in_names ? value : 0;
        out->of[SIGNAL_WHOLE_NAME] += asked->hash == index->files.items[at->file]->subject ? value : 0;
    }
    free(hits.items);
}

static double likeness(const past_commit *commit, const search_query *query, const double *worth) {
    double shared = 0;
    for (size_t t = 0; t < query->count; t++)
        shared += terms_find(&commit->subject, query->terms[t].hash) ? worth[t] : 0;
    return shared;
}

static void gather_history(const workspace_index *index, const search_query *query, file_signals *signals) {
    double worth[QUERY_MAX_TERMS];
    for (size_t t = 0; t < query->count; t++) {
        size_t having = 0;
        for (size_t c = 0; c < index->commits.count; c++)
            having += terms_find(&index->commits.items[c].subject, query->terms[t].hash) != NULL;
        worth[t] = query->terms[t].weight * rarity(having, index->commits.count);
    }
    for (size_t c = 0; c < index->commits.count; c++) {
        const past_commit *commit = &index->commits.items[c];
        double share = 1 / sqrt((double)commit->name_count);
        double like = pow(likeness(commit, query, worth) / 8, 3) / (1 + (double)c / 400);
        const char *name = commit->names;
        for (size_t i = 0; i < commit->name_count; i++, name += strlen(name) + 1) {
            const index_entry *file = index_find_file(index, name);
            if (!file)
                continue;
            float *of = signals[file->number].of;
            of[SIGNAL_COMMITS] += share * like;
            of[SIGNAL_RECENCY] += share / (1 + (double)c / 2);
        }
    }
}

static void gather_own(const index_entry *file, float *of) {
    of[SIGNAL_COMMITS] = log1pf(8 * of[SIGNAL_COMMITS]);
    of[SIGNAL_RECENCY] = log1pf(8 * of[SIGNAL_RECENCY]);
    of[SIGNAL_MODIFIED] = file->git == GIT_MODIFIED ? 1 : file->git == GIT_UNTRACKED ? 0.5F : 0;
    of[SIGNAL_TEST] = file->role == ROLE_TEST;
    of[SIGNAL_DOCUMENT] = file->role == ROLE_DOCUMENT;
    of[SIGNAL_OTHER] = file->role == ROLE_OTHER;
    of[SIGNAL_FOREIGN] = file->role == ROLE_FOREIGN;
}

static float match_of(const file_signals *signals) {
    return MAX(signals->of[SIGNAL_TEXT], signals->of[SIGNAL_MENTIONED]);
}

static void gather_partners(const workspace_index *index, file_signals *signals) {
    enum { MOST_LEADS = 64 };
    const float good_match = 0.7F;
    size_t leads = 0;
    for (size_t a = 0; a < index->files.count && leads < MOST_LEADS; a++) {
        const index_entry *lead = index->files.items[a];
        if (lead->role > ROLE_TEST || match_of(&signals[a]) < good_match)
            continue;
        leads++;
        for (size_t b = 0; b < index->files.count; b++) {
            const index_entry *other = index->files.items[b];
            if (other->subject == lead->subject && other->role <= ROLE_TEST && other->role != lead->role)
                signals[b].of[SIGNAL_PARTNER] = MAX(signals[b].of[SIGNAL_PARTNER], match_of(&signals[a]));
        }
    }
}

file_signals *signals_gather(const workspace_index *index, const search_query *query, double *worth) {
    size_t count = index->files.count;
    file_signals *signals = xcalloc(count + 1, sizeof *signals);
    gather_text(index, query, signals, worth);
    gather_paths(index, query, signals);
    gather_history(index, query, signals);
    for (size_t i = 0; i < query->mentions.count; i++) {
        float *mentioned = &signals[query->mentions.items[i].file->number].of[SIGNAL_MENTIONED];
        *mentioned = MAX(*mentioned, (float)query->mentions.items[i].weight);
    }
    for (size_t f = 0; f < count; f++)
        gather_own(index->files.items[f], signals[f].of);
    /* The floors keep a faint match from counting in full only because it is the best. */
    double rare = rarity(1, count + 1);
    scale_to_one(signals, count, SIGNAL_TEXT, 0);
    scale_to_one(signals, count, SIGNAL_COVERAGE, 0);
    scale_to_one(signals, count, SIGNAL_PHRASES, rare / 2);
    scale_to_one(signals, count, SIGNAL_NAMES, rare / 2);
    scale_to_one(signals, count, SIGNAL_USES, rare);
    scale_to_one(signals, count, SIGNAL_DEFINES, 1);
    gather_partners(index, signals);
    return signals;
}
