/* Uncommitted changes, as a diff between texts that both passed the rules. Only files of the index take part. */
#include "workspace/prompt/plan.h"

enum { MOST_FILES = 24, BYTES_PER_TOKEN = 3, LEAST_TOKENS = 32 };

typedef struct diff_writer {
    buffer text;
    size_t limit, hunk_start;
    bool is_cut;
} diff_writer;

static int add_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context) {
    (void)delta;
    diff_writer *writer = context;
    writer->hunk_start = writer->text.size;
    buffer_format(&writer->text, "@@ -%d,%d +%d,%d @@\n", hunk->old_start, hunk->old_lines, hunk->new_start,
                  hunk->new_lines);
    return 0;
}

static int add_line(const git_diff_delta *delta, const git_diff_hunk *hunk, const git_diff_line *line, void *context) {
    (void)delta, (void)hunk;
    diff_writer *writer = context;
    if (!strchr(" +-", line->origin))
        return 0;
    /* Half a hunk could show removed lines without what took their place. */
    if (writer->text.size + line->content_len > writer->limit) {
        if (line->origin != '+' || hunk->old_lines > 0)
            buffer_resize(&writer->text, writer->hunk_start);
        writer->is_cut = true;
        return GIT_EUSER;
    }
    buffer_putc(&writer->text, line->origin);
    buffer_append(&writer->text, line->content, line->content_len);
    if (writer->text.data[writer->text.size - 1] != '\n')
        buffer_putc(&writer->text, '\n');
    return 0;
}

static json_t *diff_segment(const plan *p, const char *name, const source *old, const source *now, size_t limit) {
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT;
    options.context_lines = 2;
    diff_writer writer = {.limit = limit};
    git_diff_buffers(buffer_text(&old->text), old->text.size, NULL, buffer_text(&now->text), now->text.size, NULL,
                     &options, NULL, NULL, add_hunk, add_line, &writer);
    buffer text = {0};
    buffer_format(&text, "Uncommitted changes in %s%s\n", name,
                  !writer.is_cut     ? ":"
                  : writer.text.size ? " (the first of them):"
                                     : " are too long to show.\n");
    if (writer.text.size)
        append_fenced(&text, writer.text.data, writer.text.size);
    buffer_free(&writer.text);
    json_t *segment =
        segment_make(p->model, "diff", &text, writer.is_cut ? "uncommitted; cut to the budget" : "uncommitted");
    segment_set_file(segment, name, now->version);
    return segment;
}

static json_t *diff_of_file(const plan *p, const git_tree *head, const index_entry *file, size_t budget) {
    source old;
    source now = {0};
    json_t *segment = NULL;
    if ((repository_read(p->index->repository, head, file->name, &old) || file->git == GIT_UNTRACKED) &&
        source_read(p->index->root, file->name, SOURCE_LIMIT, false, &now) == EXCLUDED_NOT) {
        for (size_t limit = budget * BYTES_PER_TOKEN; !segment && limit > 0; limit /= 2) {
            segment = diff_segment(p, file->name, &old, &now, limit);
            if (segment_count(segment, "tokens") > budget) {
                json_decref(segment);
                segment = NULL;
            }
        }
    }
    source_free(&now);
    source_free(&old);
    return segment;
}

/* A held file is in the prompt as it is now, and its old text would only mislead. */
static void offer(const plan *p, index_entry *file, bool is_wanted, entry_list *files) {
    bool qualifies = is_wanted
                         ? file->git >= GIT_MODIFIED
                         : file->git == GIT_MODIFIED && file->role != ROLE_FOREIGN && !plan_held_file(p, file->name);
    for (size_t i = 0; qualifies && i < files->count; i++)
        qualifies = files->items[i] != file;
    if (qualifies && files->count < MOST_FILES)
        LIST_PUSH(files, file);
}

/* In path order, so that the same diff gives the same prompt whatever the question. */
static void insert_by_path(json_t *segments, size_t first, json_t *segment) {
    size_t at = first;
    while (at < json_array_size(segments) &&
           strcmp(segment_path(json_array_get(segments, at)), segment_path(segment)) < 0)
        at++;
    json_array_insert(segments, at, segment);
}

typedef struct deletions {
    const workspace_index *index;
    workspace_ignores *ignores;
    buffer text;
    size_t count;
} deletions;

static int note_if_deleted(const char *folder, const git_tree_entry *entry, void *context) {
    deletions *found = context;
    char *name = xformat("%s%s", folder, git_tree_entry_name(entry));
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && !index_find(found->index, name) &&
        !workspace_ignored(found->ignores, name, false) && found->count++ < MOST_FILES)
        buffer_format(&found->text, "%s %s", found->text.size ? "," : "Uncommitted deletions:", name);
    free(name);
    return found->count > MOST_FILES ? GIT_EUSER : 0;
}

/* Returns the tokens that their names took. */
static size_t add_deletions(const plan *p, const git_tree *head, size_t budget, json_t *segments) {
    deletions found = {.index = p->index, .ignores = workspace_ignores_open(p->index->root)};
    if (head && !repository_is_sparse(p->index->repository))
        git_tree_walk(head, GIT_TREEWALK_PRE, note_if_deleted, &found);
    workspace_ignores_close(found.ignores);
    if (found.count == 0)
        return 0;
    buffer_puts(&found.text, found.count > MOST_FILES ? " and more\n\n" : "\n\n");
    json_t *segment = segment_make(p->model, "diff", &found.text, "deleted, uncommitted");
    size_t tokens = segment_count(segment, "tokens");
    bool is_added = tokens <= budget && !plan_has_shown(p, segment) && json_array_append(segments, segment) == 0;
    json_decref(segment);
    return is_added ? tokens : 0;
}

void diff_add(plan *p, size_t budget, bool is_wanted, json_t *segments) {
    entry_list files = {0};
    for (git_state state = GIT_MODIFIED; state <= GIT_UNTRACKED; state++) {
        for (size_t i = 0; i < p->ranked.count; i++)
            if (p->ranked.items[i].file->git == state)
                offer(p, p->index->files.items[p->ranked.items[i].file->number], is_wanted, &files);
        for (size_t i = 0; i < p->index->files.count; i++)
            if (p->index->files.items[i]->git == state)
                offer(p, p->index->files.items[i], is_wanted, &files);
    }
    git_tree *head = files.count || is_wanted ? repository_tree(p->index->repository, &p->index->head) : NULL;
    budget -= is_wanted ? add_deletions(p, head, budget, segments) : 0;
    size_t first = json_array_size(segments);
    for (size_t i = 0; i < files.count && budget >= LEAST_TOKENS; i++) {
        json_t *segment =
            diff_of_file(p, head, files.items[i], i + 1 < files.count ? MAX(budget * 2 / 3, LEAST_TOKENS) : budget);
        if (segment && !plan_has_shown(p, segment)) {
            budget -= segment_count(segment, "tokens");
            insert_by_path(segments, first, segment);
        }
        json_decref(segment);
    }
    git_tree_free(head);
    free(files.items);
}
