#include "support/unit.h"

#include "base/text.h"
#include "base/utf8.h"
#include "refine/guard.h"
#include "refine/letters.h"
#include "refine/markup.h"
#include "refine/sentences.h"
#include "refine/transcript.h"

#include <ctype.h>

#define PICK(seed, array) ((array)[random_below(seed, COUNT_OF(array))])
#define T1 "00:00:01,000 --> 00:00:02,000\n"

static const char *const plain_words[] = {"river", "café", "stone", "walks", "green", "under", "привет", "slowly"};

static void add_words(buffer *out, uint64_t *seed, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_format(out, "%s%s", i ? " " : "", PICK(seed, plain_words));
}

static void add_untidy_line(buffer *clean, buffer *untidy, const char *line, const char *end, uint64_t *seed) {
    buffer_format(clean, "%s\n", line);
    buffer_format(untidy, "%s%s%s", line, random_below(seed, 4) ? "" : " \t", end);
}

/* One file as Hearth writes it, and as an editor might have left it. */
static void make_file(uint64_t *seed, transcript_format format, buffer *clean, buffer *untidy) {
    static const char *const line_ends[] = {"\n", "\r\n", "\r", "\r\r\n"};
    const char *end = PICK(seed, line_ends);
    buffer_puts(untidy, random_below(seed, 2) ? "\xEF\xBB\xBF" : "");
    buffer_puts(untidy, random_below(seed, 2) ? end : "");
    if (format == TRANSCRIPT_VTT) {
        add_untidy_line(clean, untidy, "WEBVTT", end, seed);
        add_untidy_line(clean, untidy, "", end, seed);
    }
    for (size_t cue = 1, count = 1 + random_below(seed, 6); cue <= count; cue++) {
        buffer line = {0};
        buffer_format(&line, "%zu", cue);
        if (format == TRANSCRIPT_SRT && random_below(seed, 3) == 0)
            buffer_format(clean, "%zu\n", cue);
        else if (format != TRANSCRIPT_LINES)
            add_untidy_line(clean, untidy, line.data, end, seed);
        if (format != TRANSCRIPT_LINES)
            add_untidy_line(clean, untidy, "00:00:01.000 --> 00:00:02.000 align:start", end, seed);
        for (size_t lines = 1 + random_below(seed, 2); lines; lines--) {
            buffer_resize(&line, 0);
            add_words(&line, seed, 1 + random_below(seed, 4));
            add_untidy_line(clean, untidy, random_below(seed, 8) ? line.data : "42", end, seed);
        }
        if (format != TRANSCRIPT_LINES)
            add_untidy_line(clean, untidy, "", end, seed);
        for (size_t blanks = random_below(seed, 3); blanks; blanks--)
            buffer_puts(untidy, end);
        buffer_free(&line);
    }
}

static void untidy_files_read_as_clean_ones(void **unused) {
    (void)unused;
    for (uint64_t round = 0, seed = 1; round < 900; round++) {
        buffer clean = {0}, untidy = {0};
        transcript read;
        make_file(&seed, (transcript_format)(round % 3), &clean, &untidy);
        assert_ok(transcript_parse(untidy.data, untidy.size, "file", &read, &test_error));
        assert_int_equal(read.format, round % 3);
        assert_string_equal(read.text.data, clean.data);
        transcript_free(&read);
        buffer_free(&clean);
        buffer_free(&untidy);
    }
}

static void mutate(buffer *text, uint64_t *seed) {
    static const char *const pieces[] = {"\n",   "\r", "-->", "<", ">",   "7", ":",
                                         "\xFF", "",   "-",   "[", "{\\", "&", "NOTE "};
    size_t at = random_below(seed, text->size + 1), dropped = random_below(seed, 4);
    dropped = MIN(dropped, text->size - at);
    char *changed =
        xformat("%.*s%s%s", (int)at, buffer_text(text), PICK(seed, pieces), buffer_text(text) + at + dropped);
    buffer_resize(text, 0);
    buffer_puts(text, changed);
    free(changed);
}

static void check_segments(const transcript *read) {
    size_t done = 0;
    for (size_t i = 0; i < read->segments.count; i++) {
        const transcript_segment *segment = &read->segments.items[i];
        assert_true(segment->start >= done && segment->size > 0);
        done = segment->start + segment->size;
        char *text = xmemdup(read->text.data + segment->start, segment->size);
        char *spoken = markup_strip(text, segment->size, TRANSCRIPT_SRT);
        char *restored = markup_restore(text, segment->size, TRANSCRIPT_SRT, spoken);
        assert_string_equal(restored, text);
        free(restored);
        free(spoken);
        free(text);
    }
    assert_true(done <= read->text.size);
}

static size_t count_letters(const char *text) {
    size_t count = 0;
    for (; *text; text++)
        count += islower((unsigned char)*text) != 0;
    return count;
}

static void a_damaged_file_is_named_by_line_or_loses_no_words(void **unused) {
    (void)unused;
    size_t refused = 0;
    for (uint64_t round = 0, seed = 2; round < 6000; round++) {
        buffer text = {0}, untidy = {0};
        transcript read;
        make_file(&seed, (transcript_format)(round % 3), &text, &untidy);
        for (size_t changes = 1 + random_below(&seed, 3); changes; changes--)
            mutate(&text, &seed);
        if (transcript_parse(text.data, text.size, "file", &read, &test_error) == HEARTH_OK) {
            assert_int_equal(count_letters(buffer_text(&read.text)), count_letters(buffer_text(&text)));
            check_segments(&read);
        } else {
            assert_true(text_starts_with(test_error.message, "file: line "));
            refused++;
        }
        transcript_free(&read);
        buffer_free(&text);
        buffer_free(&untidy);
    }
    assert_uint_in_range(refused, 1000, 5000);
}

static void faults_are_named(void **unused) {
    (void)unused;
    static const char *const cases[][3] = {
        {"a.srt", "1\n" T1 "a\n\n2\n00:00:03,000 -> 00:00:04,000\nb\n", "line 6: this timing is malformed"},
        {"a.srt", "1\r\n00:00:61,000 --> 00:01:02,000\r\na", "line 2: this timing is malformed"},
        {"a.srt", T1 "a\n\n00:0x:03,000 --> 00:00:04,000\nb\n", "line 4: this timing is malformed"},
        {"a.srt", "1\n00:00:03,000 --> 00:00:02,000\na", "line 2: this cue ends before it starts"},
        {"a.srt", "1\n" T1 "a\n\n2\nb\n", "line 5: this cue has no timing"},
        {"a.txt", "title\n\n1\n" T1 "a\n", "line 1: this cue has no timing"},
        {"a.vtt", "\n" T1 "a\n", "line 2: a WebVTT file starts with WEBVTT"},
        {"a.txt", "fine\ncaf\xE9\n", "line 2 is not UTF-8"},
        {"a.txt", "\xFF\xFEh", "line 1 is UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        transcript read;
        assert_fails(transcript_parse(cases[i][1], strlen(cases[i][1]), cases[i][0], &read, &test_error),
                     HEARTH_INVALID, cases[i][2]);
        transcript_free(&read);
    }
}

static void markup_goes_back_among_the_new_words(void **unused) {
    (void)unused;
    static const char *const cases[][4] = {
        {"<i>well no</i>", "well no", "Well, no.", "<i>Well, no.</i>"},
        {"{\\an8}its late\nlets go", "its late lets go", "It's late, let's go.", "{\\an8}It's late,\nlet's go."},
        {"- so <b>very</b> big [laughs] yes", "so very big yes", "So very big, yes.",
         "- So <b>very</b> big, [laughs] yes."},
        {"<v A>salt &amp; <00:01.500>pepper", "salt & pepper", "Salt & pepper.", "<v A>Salt &amp; <00:01.500>pepper."},
        {"un<b>real</b>ly so", "unreally so", "Unreally so!", "Un<b>real</b>ly so!"},
        {"-5 is cold", "-5 is cold", "-5 is cold.", "-5 is cold."},
        {"some\nthing", "some thing", "Something.", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = cases[i][0];
        char *spoken = markup_strip(text, strlen(text), TRANSCRIPT_VTT);
        char *restored = markup_restore(text, strlen(text), TRANSCRIPT_VTT, cases[i][2]);
        assert_string_equal(spoken, cases[i][1]);
        assert_string_equal(restored ? restored : "refused", cases[i][3] ? cases[i][3] : "refused");
        free(spoken);
        free(restored);
    }
}

static const char *verdict(const char *original, const char *proposed) {
    return rejection_name(
        guard_check(&(guard_case){original, proposed, "we had lunch", "then it rained", "GitHub, Linux"}));
}

static void the_guard_names_its_reason(void **unused) {
    (void)unused;
    static const char *const cases[][3] = {
        {"their going to paris arent they", "They're going to Paris, aren't they?", "none"},
        {"Push it to Git Hub now", "Push it to GitHub now.", "none"},
        {"it costs 1,200.50 at 4:15", "It costs 1,200.50 at 4:15.", "none"},
        {"WE ARE LEAVING NOW", "We are leaving now.", "none"},
        {"¿donde esta", "¿Donde está?", "none"},
        {"go home", "Corrected: Go home.", "explanation"},
        {"go home", "\"Go home.\"", "format"},
        {"go home", "- Go home.", "format"},
        {"go home", "Go <b>home</b>.", "format"},
        {"go home", "Go\x1B home.", "format"},
        {"and we walked a very long way along the river bank",
         "And we walked a very long way along the river bank, then", "neighbour"},
        {"in the park", "Had lunch in the park.", "neighbour"},
        {"go home", "", "length"},
        {"go home", "Go home!!!!!!!!!!", "length"},
        {"the blue car", "The green van.", "distance"},
        {"it costs 1.5 dollars", "It costs 1,5 dollars.", "number"},
        {"rooms 1 2 are free", "Rooms 12 are free.", "number"},
        {"it was -5 outside", "It was 5 outside.", "number"},
        {"we need sixty of them", "We need sixteen of them.", "number"},
        {"you can come in", "You can't come in.", "negation"},
        {"I met Maria there", "I met Mario there.", "name"},
        {"i met maria there", "I met Mario there.", "name"},
        {"I met Maria there", "I met maria there.", "name"},
        {"it runs on linux now", "It runs on lines now.", "name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!text_equals(verdict(cases[i][0], cases[i][1]), cases[i][2]))
            fail_msg("%s: %s", cases[i][1], verdict(cases[i][0], cases[i][1]));
}

static void the_guard_passes_punctuation_and_stops_other_numbers_and_names(void **unused) {
    (void)unused;
    static const char *const marks[] = {"", ",", ".", "?", "!", ";"};
    for (uint64_t round = 0, seed = 3; round < 1000; round++) {
        buffer start = {0}, end = {0};
        add_words(&start, &seed, 1 + random_below(&seed, 12));
        add_words(&end, &seed, 1 + random_below(&seed, 12));
        size_t number = random_below(&seed, 100000);
        const char *inner = PICK(&seed, marks), *last = PICK(&seed, marks);
        char *texts[] = {
            xformat("%s Oslo %zu %s", start.data, number, end.data),
            xformat("%s%s Oslo %zu, %s%s", start.data, inner, number, end.data, last),
            xformat("%s%s Oslo %zu %s", start.data, inner, number + 1 + random_below(&seed, 9), end.data),
            xformat("%s Osl%c %zu %s%s", start.data, 'a' + (int)random_below(&seed, 14), number, end.data, last)};
        assert_string_equal(verdict(texts[0], texts[1]), "none");
        assert_string_equal(verdict(texts[0], texts[2]), "number");
        assert_string_equal(verdict(texts[0], texts[3]), "name");
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            free(texts[i]);
        buffer_free(&start);
        buffer_free(&end);
    }
}

static void what_the_guard_passes_cannot_break_a_file(void **unused) {
    (void)unused;
    size_t passed = 0;
    for (uint64_t round = 0, seed = 4; round < 3000; round++) {
        buffer text = {0};
        add_words(&text, &seed, 1 + random_below(&seed, 10));
        char *original = xstrdup(text.data);
        mutate(&text, &seed);
        if (text_equals(verdict(original, text.data), "none")) {
            assert_null(strpbrk(text.data, "\r\n<>[{&7"));
            assert_int_equal(utf8_valid_size(text.data, text.size), text.size);
            passed++;
        }
        free(original);
        buffer_free(&text);
    }
    assert_uint_in_range(passed, 100, 1500);
}

static void a_sentence_over_two_cues_stays_one(void **unused) {
    (void)unused;
    assert_true(sentence_runs_on("We went down", "to the river."));
    assert_false(sentence_runs_on("He said \"go.\"", "to the river"));
    assert_false(sentence_runs_on("We went down", "It was late."));
    char *words = with_edges_of("to paris,", "To Paris.", true, true);
    assert_string_equal(words, "to Paris,");
    free(words);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untidy_files_read_as_clean_ones),
        cmocka_unit_test(a_damaged_file_is_named_by_line_or_loses_no_words),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(markup_goes_back_among_the_new_words),
        cmocka_unit_test(the_guard_names_its_reason),
        cmocka_unit_test(the_guard_passes_punctuation_and_stops_other_numbers_and_names),
        cmocka_unit_test(what_the_guard_passes_cannot_break_a_file),
        cmocka_unit_test(a_sentence_over_two_cues_stays_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
