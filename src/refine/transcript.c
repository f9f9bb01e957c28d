#include "refine/transcript.h"

#include "base/file.h"
#include "base/stream.h"
#include "base/text.h"
#include "base/utf8.h"
#include "refine/timing.h"

#include <strings.h>

typedef struct text_line {
    const char *text; /* not blank, and without blanks at its end */
    size_t number;
    bool after_blank;
} text_line;

typedef struct parser {
    LIST(text_line) lines;
    size_t next;
    unsigned long long cue_number;
    bool in_cue, cue_has_text;
    transcript *out;
} parser;

static hearth_status check_encoding(const char *line, size_t size, size_t number, hearth_error *error) {
    if (memchr(line, 0, size) || text_starts_with(line, "\xFF\xFE") || text_starts_with(line, "\xFE\xFF"))
        return FAIL(error, HEARTH_INVALID, "line %zu is UTF-16 or not text; save the file as UTF-8", number);
    size_t valid = utf8_valid_size(line, size);
    if (valid < size)
        return FAIL(error, HEARTH_INVALID, "line %zu is not UTF-8 (byte 0x%02X); save the file as UTF-8", number,
                    (unsigned char)line[valid]);
    return HEARTH_OK;
}

/* Cuts the text into lines in place. Files that were joined have a byte order mark in the middle too. */
static hearth_status split_lines(parser *self, char *text, const char *end, hearth_error *error) {
    bool after_blank = true;
    for (size_t number = 1; text < end; number++) {
        for (size_t mark; (mark = utf8_bom_size(text, (size_t)(end - text)));)
            text += mark;
        char *stop = text;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        TRY(check_encoding(text, (size_t)(stop - text), number, error));
        char *next = stop + (text_starts_with(stop, "\r\r\n") ? 3 : text_starts_with(stop, "\r\n") ? 2 : stop < end);
        while (stop > text && strchr(" \t\x1A", stop[-1]))
            stop--;
        *stop = '\0';
        if (*text)
            LIST_PUSH(&self->lines, (text_line){text, number, after_blank});
        after_blank = !*text;
        text = next;
    }
    return HEARTH_OK;
}

static const char *unindented(const char *text) { return text + strspn(text, " \t"); }

static bool is_number(const char *text) { return !text[strspn(text, " \t0123456789")]; }

static bool starts_with_word(const char *text, const char *word) {
    return text_starts_with(text, word) && strchr(" \t", text[strlen(word)]);
}

static void add_line(parser *self, const char *text) { buffer_format(&self->out->text, "%s\n", text); }

static void add_segment_line(parser *self, const text_line *line, bool continues) {
    transcript *out = self->out;
    if (!continues)
        LIST_PUSH(&out->segments, (transcript_segment){.start = out->text.size, .line = line->number});
    add_line(self, line->text);
    transcript_segment *last = &out->segments.items[out->segments.count - 1];
    last->size = out->text.size - 1 - last->start;
}

static bool starts_speaker(const char *text) {
    while (*text == '<' && strchr(text, '>') && !text_starts_with(text, "<v "))
        text = strchr(text, '>') + 1;
    return *text == '-' || text_starts_with(text, "<v ");
}

static void start_block(parser *self) {
    if (self->out->text.size)
        add_line(self, "");
    self->in_cue = self->cue_has_text = false;
}

static hearth_status start_cue(parser *self, const char *label, const text_line *timing, hearth_error *error) {
    const char *flaw = timing_flaw(timing->text);
    if (flaw)
        return FAIL(error, HEARTH_INVALID, "line %zu: %s", timing->number, flaw);
    start_block(self);
    if (self->out->format == TRANSCRIPT_SRT) {
        self->cue_number = label ? strtoull(label, NULL, 10) : self->cue_number + 1;
        buffer_format(&self->out->text, "%llu\n", self->cue_number);
    } else if (label) {
        add_line(self, label);
    }
    add_line(self, unindented(timing->text));
    self->in_cue = true;
    return HEARTH_OK;
}

/* Whether the line before a timing names that cue, and is not the last words of the cue before. */
static bool is_label(const parser *self, const text_line *line, const text_line *timing) {
    bool is_srt = self->out->format == TRANSCRIPT_SRT;
    bool is_next_number = is_number(line->text) && strtoull(line->text, NULL, 10) == self->cue_number + 1;
    bool is_only_text = self->in_cue && !self->cue_has_text;
    if (is_srt && !is_number(line->text))
        return false;
    if (!line->after_blank)
        return is_srt && is_next_number && !timing->after_blank;
    return !timing->after_blank || !is_only_text || is_next_number;
}

/* The header, a comment, a style sheet or a region of WebVTT. */
static bool copy_vtt_block(parser *self) {
    const text_line *line = &self->lines.items[self->next];
    bool is_block = self->next == 0 || starts_with_word(line->text, "NOTE") || text_equals(line->text, "STYLE") ||
                    text_equals(line->text, "REGION");
    if (self->out->format != TRANSCRIPT_VTT || !line->after_blank || !is_block)
        return false;
    start_block(self);
    do {
        add_line(self, line++->text);
    } while (++self->next < self->lines.count && !line->after_blank && !strstr(line->text, "-->"));
    return true;
}

static hearth_status take_cue_line(parser *self, hearth_error *error) {
    const text_line *line = &self->lines.items[self->next++];
    if (timing_is_meant(line->text))
        return start_cue(self, NULL, line, error);
    if (self->next < self->lines.count && timing_is_meant(line[1].text) && is_label(self, line, line + 1)) {
        self->next++;
        return start_cue(self, line->text, line + 1, error);
    }
    bool starts_cue = self->out->format == TRANSCRIPT_VTT || is_number(line->text);
    if (!self->in_cue || (line->after_blank && self->cue_has_text && starts_cue))
        return FAIL(error, HEARTH_INVALID, "line %zu: this cue has no timing, such as " TIMING_EXAMPLE, line->number);
    add_segment_line(self, line, self->cue_has_text && !starts_speaker(line->text));
    self->cue_has_text = true;
    return HEARTH_OK;
}

static bool has_extension(const char *name, const char *extension) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static hearth_status find_format(parser *self, const char *name, hearth_error *error) {
    if (self->lines.count == 0)
        return HEARTH_OK;
    if (starts_with_word(self->lines.items[0].text, "WEBVTT")) {
        self->out->format = TRANSCRIPT_VTT;
        return HEARTH_OK;
    }
    if (has_extension(name, ".vtt"))
        return FAIL(error, HEARTH_INVALID, "line %zu: a WebVTT file starts with WEBVTT", self->lines.items[0].number);
    bool has_cues = has_extension(name, ".srt");
    for (size_t i = 0; i < self->lines.count && !has_cues; i++)
        has_cues = strstr(self->lines.items[i].text, "-->") && timing_is_meant(self->lines.items[i].text);
    self->out->format = has_cues ? TRANSCRIPT_SRT : TRANSCRIPT_LINES;
    return HEARTH_OK;
}

static hearth_status take_lines(parser *self, const char *name, hearth_error *error) {
    TRY(find_format(self, name, error));
    while (self->next < self->lines.count) {
        if (self->out->format == TRANSCRIPT_LINES)
            add_segment_line(self, &self->lines.items[self->next++], false);
        else if (!copy_vtt_block(self))
            TRY(take_cue_line(self, error));
    }
    if (self->out->format != TRANSCRIPT_LINES)
        add_line(self, "");
    return HEARTH_OK;
}

hearth_status transcript_parse(const char *data, size_t size, const char *name, transcript *out, hearth_error *error) {
    *out = (transcript){0};
    parser self = {.out = out};
    char *copy = xmemdup(data, size);
    hearth_status status = split_lines(&self, copy, copy + size, error);
    if (status == HEARTH_OK)
        status = take_lines(&self, name, error);
    if (status != HEARTH_OK)
        error_prefix(error, "%s", name);
    free(self.lines.items);
    free(copy);
    return status;
}

hearth_status transcript_read(const char *path, transcript *out, hearth_error *error) {
    *out = (transcript){0};
    buffer data = {0};
    bool is_piped = text_equals(path, "-");
    const char *name = is_piped ? "standard input" : path;
    hearth_status status = is_piped ? file_read_stream(STREAM_INPUT, name, TRANSCRIPT_MAX_BYTES, &data, error)
                                    : file_read(path, TRANSCRIPT_MAX_BYTES, &data, error);
    if (status == HEARTH_OK)
        status = transcript_parse(buffer_text(&data), data.size, name, out, error);
    buffer_free(&data);
    return status;
}

void transcript_write(const transcript *in, char *const *texts, buffer *out) {
    const char *text = buffer_text(&in->text);
    size_t done = 0;
    for (size_t i = 0; i < in->segments.count; i++) {
        const transcript_segment *segment = &in->segments.items[i];
        if (!texts[i])
            continue;
        buffer_append(out, text + done, segment->start - done);
        buffer_puts(out, texts[i]);
        done = segment->start + segment->size;
    }
    buffer_append(out, text + done, in->text.size - done);
}

void transcript_free(transcript *in) {
    buffer_free(&in->text);
    free(in->segments.items);
    *in = (transcript){0};
}
