#include "refine/prompt.h"

#include "base/path.h"
#include "base/text.h"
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
    transcript_free(&lines);
    if (status == HEARTH_OK && terms->size > GLOSSARY_MAX_BYTES)
        return FAIL(error, HEARTH_TOO_LARGE, "the glossary %s is over %s; keep the terms that this transcript uses", path,
                    size_text(GLOSSARY_MAX_BYTES).text);
    return status;
}

static char *examples_text(const json_t *examples) {
    buffer text = {0};
    for (size_t i = 0; i < json_array_size(examples); i++) {
        const char *heard = "", *fixed = "";
        json_unpack(json_array_get(examples, i), "[ss]", &heard, &fixed);
        buffer_format(&text, HEARD " %s" FIXED " %s\n\n", heard, fixed);
    }
    buffer_puts(&text, HEARD);
    return buffer_take(&text);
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
    prompt->examples = examples_text(json_object_get(wording, "examples"));
    prompt->terms = buffer_take(&terms);
    json_decref(wording);
    free(path);
    return status;
}

json_t *refine_prompt_request(const refine_prompt *prompt, const char *spoken) {
    /* A token has at least one byte, and an answer much longer than the segment is rejected anyway. */
    json_int_t most_tokens = (json_int_t)strlen(spoken) + 8;
    return json_pack("{s:[{s:s, s:s, s:s}, {s:s, s:[{s:s, s:s}, {s:s++}]}], s:b, s:b, s:s, s:I}", "messages", "role",
                     "user", "content", prompt->instruction, "meaning", "instructions", "role", "assistant", "content",
                     "text", prompt->examples, "meaning", "instructions", "text", " ", spoken, FIXED, "continue", true,
                     "thinking", false, "stop", "\n", "max_tokens", most_tokens);
}

void refine_prompt_free(refine_prompt *prompt) {
    free(prompt->instruction);
    free(prompt->examples);
    free(prompt->terms);
}
