/* a model's record, a workspace's record, .gitignore, a name: each is read or refused, and no name leaves the root. */
#include "fuzz.h"

#include "models/models.h"
#include "workspace/gitignore.h"
#include "workspace/record.h"
#include "workspace/workspace.h"

static void read_model_record(part given) {
    char *path = home_path(HOME_DATA, "models/a/gguf-q8_0/record.json");
    part_write(given, path);
    model_artifact artifact = {0};
    if (SUCCEEDS(models_resolve("a", &artifact, &fuzz_error))) {
        json_t *shown = model_artifact_json(&artifact);
        REQUIRE(shown);
        json_decref(shown);
    }
    model_artifact_free(&artifact);
    free(path);
}

static void read_workspace_record(part given, const char *root) {
    char *folder = record_folder(HOME_DATA, root), *path = path_join(folder, "workspace.json");
    string_list pins = {0};
    part_write(given, path);
    if (SUCCEEDS(workspace_pins(root, &pins, &fuzz_error)))
        for (size_t i = 0; i < pins.count; i++)
            REQUIRE(pins.items[i]);
    string_list_free(&pins);
    free(path);
    free(folder);
}

static void judge_name(const char *name, const char *root) {
    char *path = NULL;
    if (!SUCCEEDS(workspace_safe_path(root, name, &path, &fuzz_error)))
        return;
    REQUIRE(text_starts_with(path, root) && !strstr(path, "/../") && !text_ends_with(path, "/..") &&
            !strstr(path, "/.git/"));
    gitignore *rules = gitignore_open(root);
    gitignore_matches(rules, path + strlen(root) + 1, false);
    gitignore_close(rules);
    free(path);
}

static void run(const part *parts) {
    char *root = NULL;
    REQUIRE(SUCCEEDS(path_resolve(".", &root, &fuzz_error)));
    read_model_record(parts[0]);
    read_workspace_record(parts[1], root);
    part_write(parts[2], ".gitignore");
    part_write(parts[2], "a/.gitignore");
    judge_name(parts[3].text, root);
    free(root);
}

const fuzz_target target_records = {"records", run};
