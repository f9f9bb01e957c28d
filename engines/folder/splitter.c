#include "folder/splitter.h"

#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define GPT2_WORDS "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define MAX_STEPS 64
#define PUNCTUATION "[\\p{P}$+<=>^`|~]"

/* Cuts before a match, after it, or both; and keeps the matches, the text between them, or both. */
struct split_step {
    pcre2_code *pattern;
    pcre2_match_data *match;
    bool cuts_before, cuts_after, drops_matches, drops_gaps;
};

static hearth_status refuse(const char *what, hearth_error *error) {
    return FAIL(error, HEARTH_UNSUPPORTED,
                "the model's tokenizer.json uses %s, which Hearth does not have; use the model's GGUF form", what);
}

/* PCRE2's \s also takes U+180E, which Unicode no longer counts as white space. */
static void put_pattern(buffer *out, const char *pattern) {
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '\\' && (at[1] == 's' || at[1] == 'S'))
            buffer_puts(out, *++at == 's' ? "\\p{White_Space}" : "\\P{White_Space}");
        else if (at[0] == '\\' && at[1])
            buffer_append(out, at++, 2);
        else
            buffer_putc(out, *at);
    }
}

static hearth_status add_step(splitter *cuts, const char *pattern, const char *behavior, bool inverts,
                              hearth_error *error) {
    bool removes = text_equals(behavior, "Removed"), is_contiguous = text_equals(behavior, "Contiguous");
    if (inverts && !removes && !text_equals(behavior, "Isolated"))
        return refuse("an inverted split that merges", error);
    if (cuts->steps.count == MAX_STEPS)
        return refuse("a very long chain of splits", error);
    buffer source = {0};
    buffer_puts(&source, "(?:");
    put_pattern(&source, pattern);
    buffer_puts(&source, is_contiguous ? ")++" : ")");
    int code;
    PCRE2_SIZE offset;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)source.data, source.size,
                                         PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    buffer_free(&source);
    if (!compiled)
        return refuse("a kind of regular expression", error);
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);
    LIST_PUSH(&cuts->steps, (split_step){.pattern = compiled,
                                         .match = pcre2_match_data_create(1, NULL),
                                         .cuts_before = !text_equals(behavior, "MergedWithPrevious"),
                                         .cuts_after = !text_equals(behavior, "MergedWithNext"),
                                         .drops_matches = removes && !inverts,
                                         .drops_gaps = removes && inverts});
    return HEARTH_OK;
}

static hearth_status add_split(splitter *cuts, const json_t *step, hearth_error *error) {
    const json_t *pattern = json_object_get(step, "pattern");
    const char *regex = json_text_at(pattern, "Regex", NULL);
    char *source = regex ? xstrdup(regex) : xformat("\\Q%s\\E", json_text_at(pattern, "String", ""));
    hearth_status status =
        add_step(cuts, source, json_text_at(step, "behavior", "Isolated"), json_flag_at(step, "invert", false), error);
    free(source);
    return status;
}

static hearth_status read_pre_tokenizer(splitter *cuts, const json_t *step, const char *type, hearth_error *error) {
    if (text_equals(type, "Split"))
        return add_split(cuts, step, error);
    if (text_equals(type, "Digits"))
        return add_step(cuts, json_flag_at(step, "individual_digits", false) ? "\\p{N}" : "\\p{N}+", "Isolated", false,
                        error);
    if (text_equals(type, "Punctuation"))
        return add_step(cuts, PUNCTUATION, json_text_at(step, "behavior", "Isolated"), false, error);
    if (text_equals(type, "ByteLevel")) {
        cuts->is_byte_level = true;
        if (json_flag_at(step, "add_prefix_space", false))
            return refuse("a byte-level step with add_prefix_space", error);
        return json_flag_at(step, "use_regex", true) ? add_step(cuts, GPT2_WORDS, "Isolated", false, error) : HEARTH_OK;
    }
    if (!text_equals(type, "Metaspace"))
        return refuse(type, error);
    cuts->marks_spaces = true;
    cuts->adds_space |= !text_equals(json_text_at(step, "prepend_scheme", "always"), "never");
    return json_flag_at(step, "split", true) ? add_step(cuts, SPACE_MARK, "MergedWithNext", false, error) : HEARTH_OK;
}

static hearth_status read_step(splitter *cuts, const json_t *step, hearth_error *error) {
    const char *type = json_text_at(step, "type", NULL);
    /* NFC is left out, as in llama.cpp: the model should see a file's characters as they are, to quote them back. */
    if (!type || text_equals(type, "NFC"))
        return HEARTH_OK;
    if (text_equals(type, "Sequence")) {
        const json_t *steps =
            json_object_get(step, json_object_get(step, "normalizers") ? "normalizers" : "pretokenizers");
        for (size_t i = 0; i < json_array_size(steps); i++)
            TRY(read_step(cuts, json_array_get(steps, i), error));
    } else if (text_equals(type, "Prepend") && text_equals(json_text_at(step, "prepend", ""), SPACE_MARK)) {
        cuts->adds_space = true;
    } else if (text_equals(type, "Replace") && text_equals(json_text_at(step, "content", ""), SPACE_MARK) &&
               text_equals(json_text_at(json_object_get(step, "pattern"), "String", ""), " ")) {
        cuts->marks_spaces = true;
    } else {
        return read_pre_tokenizer(cuts, step, type, error);
    }
    return HEARTH_OK;
}

hearth_status splitter_read(const json_t *tokenizer, splitter *cuts, hearth_error *error) {
    *cuts = (splitter){0};
    TRY(read_step(cuts, json_object_get(tokenizer, "normalizer"), error));
    return read_step(cuts, json_object_get(tokenizer, "pre_tokenizer"), error);
}

void splitter_free(splitter *cuts) {
    for (size_t i = 0; i < cuts->steps.count; i++) {
        pcre2_code_free(cuts->steps.items[i].pattern);
        pcre2_match_data_free(cuts->steps.items[i].match);
    }
    free(cuts->steps.items);
}

typedef struct split_run {
    const splitter *cuts;
    word_fn take;
    void *context;
} split_run;

/* False if a pattern ran into PCRE2's limits. */
static bool split(const split_run *run, size_t depth, const char *text, size_t size) {
    if (size == 0)
        return true;
    if (depth == run->cuts->steps.count) {
        run->take(text, size, run->context);
        return true;
    }
    const split_step *step = &run->cuts->steps.items[depth];
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(step->match);
    size_t word = 0;
    for (size_t at = 0; at < size; at = found[1]) {
        int result = pcre2_match(step->pattern, (PCRE2_SPTR)text, size, at, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY,
                                 step->match, NULL);
        if (result == PCRE2_ERROR_NOMATCH)
            break;
        if (result < 0 ||
            (step->cuts_before && !step->drops_gaps && !split(run, depth + 1, text + word, found[0] - word)))
            return false;
        word = step->cuts_before ? found[0] : word;
        if (step->cuts_after && !step->drops_matches && !split(run, depth + 1, text + word, found[1] - word))
            return false;
        word = step->cuts_after ? found[1] : word;
    }
    return step->drops_gaps || split(run, depth + 1, text + word, size - word);
}

hearth_status splitter_run(splitter *cuts, const char *text, size_t size, word_fn take, void *context,
                           hearth_error *error) {
    buffer marked = {0};
    if (cuts->marks_spaces) {
        buffer_puts(&marked, cuts->adds_space ? SPACE_MARK : "");
        for (size_t at = 0; at < size; at++)
            buffer_append(&marked, text[at] == ' ' ? SPACE_MARK : text + at, text[at] == ' ' ? strlen(SPACE_MARK) : 1);
        text = marked.data;
        size = marked.size;
    }
    bool done = split(&(split_run){cuts, take, context}, 0, text, size);
    buffer_free(&marked);
    return done ? HEARTH_OK
                : FAIL(error, HEARTH_TOO_LARGE, "the text has a run of like characters that is too long to tokenize");
}
