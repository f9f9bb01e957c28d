/* request, AGENTS.md: a workspace's prompt, from turns and a log as a client or the conversations' file gives them. */
#include "fuzz.h"

#include "base/path.h"
#include "workspace/ask.h"

static void run(const part *parts) {
    char *root = NULL;
    REQUIRE(SUCCEEDS(folder_make("workspace", &fuzz_error)) && SUCCEEDS(path_resolve("workspace", &root, &fuzz_error)));
    part_write(parts[1], "workspace/AGENTS.md");
    part_write(parts[2], "workspace/notes.txt");
    json_t *request = part_json(parts[0]), *manifest = NULL;
    if (json_object_set_new(request, "root", json_string(root)) == 0 &&
        SUCCEEDS(workspace_explain(session_chosen_by((part){0}), request, NULL, NULL, &manifest, &fuzz_error)))
        REQUIRE(json_integer_at(manifest, "prompt_tokens", INT64_MAX) <= json_integer_at(manifest, "context", 0));
    json_decref(manifest);
    json_decref(request);
    free(root);
}

const fuzz_target target_question = {"question", run};
