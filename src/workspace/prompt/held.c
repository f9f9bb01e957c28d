/* Reads the files that the prefix holds: AGENTS.md, then the pins. */
#include "base/path.h"
#include "workspace/names.h"
#include "workspace/prompt/plan.h"
#include "workspace/record.h"

/* No tokenizer gets this many bytes into a token of real text, so more is refused without counting it all. */
enum { MOST_BYTES_PER_TOKEN = 64 };

static void leave_out(plan *p, const char *name, const char *reason) {
    plan_notice(p, "%s is left out: %s.", name, reason);
    json_object_set_new(p->verdicts, name, json_string(reason));
}

static void hold(plan *p, const char *name, bool is_instructions) {
    if (plan_held_file(p, name))
        return;
    held_file file = {.is_instructions = is_instructions};
    /* Only --force pins a file with such a name. */
    bool keep_secrets = exclusion_of_path(name, false) == EXCLUDED_SECRET;
    exclusion reason = source_read(p->index->root, name, SOURCE_PINNED_LIMIT, keep_secrets, &file.text);
    if (reason) {
        leave_out(p, name, reason == EXCLUDED_UNREADABLE ? "missing or unreadable" : exclusion_text(reason));
        return;
    }
    file.name = xstrdup(name);
    file.lines = source_line_count(&file.text);
    LIST_PUSH(&p->held, file);
}

static size_t tokens_of_lines(const plan *p, held_file *file, size_t lines) {
    size_t size = 0;
    const char *text = source_lines(&file->text, 1, lines, &size);
    return size > p->context * MOST_BYTES_PER_TOKEN ? size : count_tokens(p->model, text, size);
}

/* Nobody asked for AGENTS.md, so a long one must not make every question fail. */
static void shorten_instructions(plan *p, held_file *file) {
    size_t budget = p->context / 4;
    size_t all = file->lines;
    for (size_t tokens; file->text.text.size > budget && (tokens = tokens_of_lines(p, file, file->lines)) > budget;)
        file->lines = MIN(file->lines - 1, MAX(file->lines * budget / tokens, file->lines / 8));
    if (file->lines < all)
        plan_notice(p, "Only the first %zu of the %zu lines of %s fit in a quarter of the context; pin it to send all.",
                    file->lines, all, file->name);
}

/* It is often a link to another file of the workspace. */
static void hold_instructions(plan *p, const json_t *pins) {
    const index_entry *entry = index_find(p->index, "AGENTS.md");
    if (!entry || entry->by_name)
        return;
    char *path = path_join(p->index->root, "AGENTS.md");
    char *name = NULL;
    if (name_of_path(p->index->root, path, &name, NULL) == HEARTH_OK && index_find_file(p->index, name))
        hold(p, name, true);
    else
        leave_out(p, "AGENTS.md", exclusion_text(entry->by_content ? entry->by_content : EXCLUDED_UNREADABLE));
    if (p->held.count && !pins_have(pins, name))
        shorten_instructions(p, &p->held.items[0]);
    free(name);
    free(path);
}

static hearth_status check_size(plan *p, size_t *bytes, hearth_error *error) {
    *bytes += p->held.count ? p->held.items[p->held.count - 1].text.text.size + MOST_BYTES_PER_TOKEN : 0;
    if (*bytes <= p->context * MOST_BYTES_PER_TOKEN)
        return HEARTH_OK;
    size_t tokens = 0;
    for (size_t i = 0; i < p->held.count; i++) {
        const buffer *text = &p->held.items[i].text.text;
        tokens += MESSAGE_TOKENS + count_tokens(p->model, buffer_text(text), text->size);
    }
    *bytes = 0;
    if (tokens <= p->context)
        return HEARTH_OK;
    return FAIL_COUNTS(error, HEARTH_CONTEXT_EXCEEDED, tokens, p->context,
                       "the pins need at least %zu tokens and the context holds %zu; unpin some, or raise --ctx",
                       tokens, p->context);
}

hearth_status held_read(plan *p, const json_t *pins, hearth_error *error) {
    hold_instructions(p, pins);
    size_t bytes = 0;
    for (size_t i = 0; i < json_array_size(pins); i++) {
        const char *pin = json_string_value(json_array_get(pins, i));
        const char *folder = text_equals(pin, ".") ? "" : pin;
        const index_entry *entry = index_find(p->index, folder);
        if (!entry || !entry->is_folder || !text_equals(entry->name, folder)) {
            hold(p, pin, false);
            TRY(check_size(p, &bytes, error));
            continue;
        }
        if (entry_exclusion(entry))
            leave_out(p, pin, exclusion_text(entry_exclusion(entry)));
        for (size_t f = 0; f < p->index->files.count; f++) {
            if (name_inside(folder, p->index->files.items[f]->name)) {
                hold(p, p->index->files.items[f]->name, false);
                TRY(check_size(p, &bytes, error));
            }
        }
    }
    return HEARTH_OK;
}
