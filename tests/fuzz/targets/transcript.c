/* name, file, a model's answer: what refine writes is read back as the same cues, whatever the model says. */
#include "fuzz.h"

#include "refine/guard.h"
#include "refine/markup.h"
#include "refine/sentences.h"
#include "refine/transcript.h"

static char *refined(const transcript *source, size_t index, const char *answer) {
    const transcript_segment *segment = &source->segments.items[index];
    const char *text = source->text.data + segment->start;
    char *spoken = markup_strip(text, segment->size, source->format);
    char *same = markup_restore(text, segment->size, source->format, spoken);
    char *proposed = with_edges_of(spoken, answer, index % 2, index % 3);
    REQUIRE(same);
    bool passes = *spoken && guard_check(&(guard_case){spoken, proposed, answer, spoken, "Hearth"}) == REJECTED_NOT;
    char *restored = passes ? markup_restore(text, segment->size, source->format, proposed) : NULL;
    free(proposed);
    free(same);
    free(spoken);
    return restored;
}

static void require_read_back(const transcript *source, const char *name, const buffer *written, bool is_unchanged) {
    transcript again;
    REQUIRE(SUCCEEDS(transcript_parse(buffer_text(written), written->size, name, &again, &fuzz_error)));
    REQUIRE(again.format == source->format && again.segments.count == source->segments.count);
    REQUIRE(!is_unchanged || text_equals(buffer_text(&again.text), buffer_text(written)));
    transcript_free(&again);
}

static void run(const part *parts) {
    transcript source;
    if (SUCCEEDS(transcript_parse(parts[1].text, parts[1].size, parts[0].text, &source, &fuzz_error))) {
        require_read_back(&source, parts[0].text, &source.text, true);
        string_list texts = {0};
        buffer answer = {0}, written = {0};
        utf8_append_valid(&answer, parts[2].text, parts[2].size);
        for (size_t i = 0; i < source.segments.count; i++)
            LIST_PUSH(&texts, refined(&source, i, buffer_text(&answer) + strspn(buffer_text(&answer), " ")));
        transcript_write(&source, texts.items, &written);
        require_read_back(&source, parts[0].text, &written, false);
        string_list_free(&texts);
        buffer_free(&written);
        buffer_free(&answer);
    }
    transcript_free(&source);
}

const fuzz_target target_transcript = {"transcript", run};
