/* libgit2 matches the patterns, one rule file at a time. Left to combine the files itself, it drops a `!name` that
 * undoes a rule of another file, and looks for every .gitignore above each name again. */
#include "workspace/gitignore.h"

#include "base/file.h"
#include "base/path.h"
#include "base/utf8.h"
#include "workspace/repository.h"

#include <git2/sys/repository.h>

/* As in git. */
#define LONGEST_RULE_FILE (100 * MIB)

typedef struct rule_file {
    buffer text;
    git_repository *matchers[2]; /* by the verdict of the files before it; made when first needed */
} rule_file;

typedef struct rule_folder {
    char *prefix; /* "" or its name and a / */
    bool is_ignored;
    git_config *config; /* of the nearest repository, which says whether case counts */
    bool owns_config;
    LIST(rule_file) files; /* the weakest first */
} rule_folder;

struct gitignore {
    char *root;
    LIST(rule_folder) way; /* from the root to the folder last asked about */
};

/* As in git, a file that cannot be read has no rules. */
static void add_file(rule_folder *folder, const char *path) {
    rule_file file = {0};
    if (file_read(path, LONGEST_RULE_FILE, &file.text, NULL) == HEARTH_OK && file.text.size > 0)
        LIST_PUSH(&folder->files, file);
    else
        buffer_free(&file.text);
}

static void add_repository(rule_folder *folder, const char *path) {
    git_repository *repository = NULL;
    folder->owns_config = repository_open(path, &repository, NULL) == HEARTH_OK &&
                          git_repository_config_snapshot(&folder->config, repository) == 0;
    folder->is_ignored = !folder->owns_config;
    string_list paths = {0};
    if (repository)
        repository_rule_files(repository, &paths);
    for (size_t i = 0; i < paths.count; i++)
        add_file(folder, paths.items[i]);
    string_list_free(&paths);
    git_repository_free(repository);
}

static void read_folder(const gitignore *rules, rule_folder *folder) {
    char *path = path_join(rules->root, folder->prefix);
    char *dot_git = path_join(path, ".git");
    char *own_rules = path_join(path, ".gitignore");
    if (!*folder->prefix || file_lstat(dot_git).kind != FILE_ABSENT)
        add_repository(folder, path);
    if (file_lstat(own_rules).kind == FILE_REGULAR)
        add_file(folder, own_rules);
    free(own_rules);
    free(dot_git);
    free(path);
}

/* The opening rules give the verdict where the file has none, and leave every `!name` something to undo. */
static git_repository *matcher_make(const buffer *text, git_config *config, bool was_ignored) {
    git_repository *matcher = NULL;
    bool is_made = git_repository_new(&matcher) == 0 && git_repository_set_config(matcher, config) == 0 &&
                   git_ignore_add_rule(matcher, was_ignored ? "*\n" : "*\n!*\n") == 0 &&
                   git_ignore_add_rule(matcher, text->data + utf8_bom_size(text->data, text->size)) == 0;
    if (is_made)
        return matcher;
    git_repository_free(matcher);
    return NULL;
}

/* For a path in the last folder of the way, which ends with a / if it is a folder's. */
static bool verdict_on(const gitignore *rules, const char *path) {
    if (rules->way.items[rules->way.count - 1].is_ignored)
        return true;
    int is_ignored = false;
    for (const rule_folder *folder = rules->way.items; folder < rules->way.items + rules->way.count; folder++) {
        for (size_t i = 0; i < folder->files.count; i++) {
            rule_file *file = &folder->files.items[i];
            git_repository **matcher = &file->matchers[is_ignored != 0];
            if (!*matcher)
                *matcher = matcher_make(&file->text, folder->config, is_ignored);
            if (!*matcher || git_ignore_path_is_ignored(&is_ignored, *matcher, path + strlen(folder->prefix)) < 0)
                return true;
        }
    }
    return is_ignored;
}

static void enter_folder(gitignore *rules, const char *name, size_t prefix_size) {
    rule_folder folder = {.prefix = xmemdup(name, prefix_size)};
    if (rules->way.count > 0) {
        folder.is_ignored = verdict_on(rules, folder.prefix);
        folder.config = rules->way.items[rules->way.count - 1].config;
    }
    if (!folder.is_ignored)
        read_folder(rules, &folder);
    LIST_PUSH(&rules->way, folder);
}

static void leave_folder(gitignore *rules) {
    rule_folder *folder = &rules->way.items[--rules->way.count];
    for (size_t i = 0; i < folder->files.count; i++) {
        git_repository_free(folder->files.items[i].matchers[false]);
        git_repository_free(folder->files.items[i].matchers[true]);
        buffer_free(&folder->files.items[i].text);
    }
    if (folder->owns_config)
        git_config_free(folder->config);
    free(folder->files.items);
    free(folder->prefix);
}

gitignore *gitignore_open(const char *root) {
    gitignore *rules = xcalloc(1, sizeof *rules);
    rules->root = xstrdup(root);
    return rules;
}

bool gitignore_matches(gitignore *rules, const char *name, bool is_folder) {
    if (rules->way.count == 0)
        enter_folder(rules, name, 0);
    while (!text_starts_with(name, rules->way.items[rules->way.count - 1].prefix))
        leave_folder(rules);
    const char *slash = name + strlen(rules->way.items[rules->way.count - 1].prefix);
    while ((slash = strchr(slash, '/')))
        enter_folder(rules, name, (size_t)(++slash - name));
    char *path = xformat("%s%s", name, is_folder ? "/" : "");
    bool is_ignored = verdict_on(rules, path);
    free(path);
    return is_ignored;
}

void gitignore_close(gitignore *rules) {
    if (!rules)
        return;
    while (rules->way.count > 0)
        leave_folder(rules);
    free(rules->way.items);
    free(rules->root);
    free(rules);
}
