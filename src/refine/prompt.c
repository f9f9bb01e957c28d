#include "refine/prompt.h"

#include "base/path.h"
#include "base/text.h"
#include "refine/sentences.h"
#include "refine/transcript.h"

/* The examples and the segment are lines of one answer. That takes fewer tokens than turns do, and a small model goes
 * on with the pattern, where it would reply to a turn. */
#define HEARD "Heard:"
#define FIXED "\nFixed:"

static hearth_status read_terms(const char *path, buffer *terms, hearth_error *error) {
    transcript lines;
    hearth_status status = transcript_read(path, &lines, error);
    for (size_t i = 0; status == HEARTH_OK && i < lines.segments.count; i++) {
        const transcript_segment *term = &lines.segments.items[i];
        const char *text = lines.text.data + term->start;
        size_t indent = strspn(text, " \t");
        buffer_puts(terms, i ? ", " : "");
        buffer_append(terms, text + indent, term->size - indent);
    }
    size_t size = lines.text.size;
    transcript_free(&lines);
    if (status == HEARTH_OK && size > GLOSSARY_MAX_BYTES)
        return FAIL(error, HEARTH_TOO_LARGE, "the glossary %s is over %s; keep the terms that this transcript uses",
                    path, size_text(GLOSSARY_MAX_BYTES).text);
    return status;
}

static void add_example(refine_prompt *prompt, json_t *example) {
    const char *heard = "", *fixed = "";
    json_unpack(example, "[ss]", &heard, &fixed);
    buffer_format(&prompt->examples, " %s" FIXED " %s\n\n" HEARD, heard, fixed);
}

bool refine_prompt_lengthen(refine_prompt *prompt) {
    if (json_array_size(prompt->spare_examples) == 0)
        return false;
    add_example(prompt, json_array_get(prompt->spare_examples, 0));
    json_array_remove(prompt->spare_examples, 0);
    return true;
}

hearth_status refine_prompt_load(const char *glossary, refine_prompt *prompt, hearth_error *error) {
    char *path = installed_path("share/hearth/refine/prompt.json");
    json_t *wording = NULL;
    buffer terms = {0};
    hearth_status status = json_read_file(path, MIB, &wording, error);
    if (status == HEARTH_OK && glossary)
        status = read_terms(glossary, &terms, error);
    prompt->instruction = xformat("%s%s%s", json_text_at(wording, "instruction", ""),
                                  terms.size ? "\nSpell these terms like this: " : "", buffer_text(&terms));
    const json_t *examples = json_object_get(wording, "examples");
    buffer_puts(&prompt->examples, HEARD);
    for (size_t i = 0; i < json_array_size(examples); i++)
        add_example(prompt, json_array_get(examples, i));
    prompt->spare_examples = json_incref(json_object_get(wording, "spare_examples"));
    prompt->wording = digest_chain(digest_of(prompt->examples.data, prompt->examples.size), prompt->instruction,
                                   strlen(prompt->instruction));
    prompt->terms = buffer_take(&terms);
    json_decref(wording);
    free(path);
    return status;
}

json_t *refine_prompt_request(const refine_prompt *prompt, const char *spoken) {
    /* A token has at least one byte, and an answer much longer than the segment is rejected anyway. */
    json_int_t most_tokens = (json_int_t)strlen(spoken) + 8;
    return json_pack("{s:[{s:s, s:s, s:s}, {s:s, s:[{s:s, s:s}, {s:s++}]}], s:b, s:b, s:s, s:I, s:s++}", "messages",
                     "role", "user", "content", prompt->instruction, "meaning", "instructions", "role", "assistant",
                     "content", "text", prompt->examples.data, "meaning", "instructions", "text", " ", spoken, FIXED,
                     "continue", true, "thinking", false, "stop", "\n", "max_tokens", most_tokens, "prediction", " ",
                     spoken, ends_sentence(spoken) ? "\n" : ".\n");
}

void refine_prompt_free(refine_prompt *prompt) {
    free(prompt->instruction);
    buffer_free(&prompt->examples);
    json_decref(prompt->spare_examples);
    free(prompt->terms);
}
