#include "node/ops.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "chat/format.h"
#include "node/worker.h"
#include "session/session.h"
#include "workspace/ask.h"
#include "workspace/workspace.h"

#define MAX_WATCHED_FOLDERS 2048

static bool emit(const json_t *event, void *context) {
    worker *self = context;
    channel_send("event", event);
    return !self->channel.cancelled;
}

static void replace(json_t **place, json_t *value) {
    json_decref(*place);
    *place = value;
}

static bool is_cached(const json_t *request) { return !json_flag_at(request, "no_cache", false); }

/* For a request that is about to change what the session holds. */
static void drop_last_turn(worker *self) { replace(&self->last_turn, NULL); }

static hearth_status run_reply(worker *self, json_t *request, json_t **result, hearth_error *error) {
    drop_last_turn(self);
    TRY(reply_run(self->session, request, emit, self, result, error));
    if (is_cached(request) && json_is_array(json_object_get(request, "messages")))
        self->last_turn = json_pack("{s:O, s:O}", "request", request, "result", *result);
    return HEARTH_OK;
}

static hearth_status run_count(worker *self, json_t *request, json_t **result, hearth_error *error) {
    chat_prompt prompt;
    TRY(chat_prompt_make(self->model, request, &prompt, error));
    *result = json_pack("{s:I, s:I}", "prompt_tokens", (json_int_t)prompt.tokens.count, "context",
                        (json_int_t)hearth_model_profile(self->model)->context);
    chat_prompt_free(&prompt);
    return HEARTH_OK;
}

static hearth_status run_describe(worker *self, json_t *request, json_t **result, hearth_error *error) {
    (void)request;
    (void)error;
    const chat_format *format = NULL;
    bool can_reason = chat_format_of(self->model, &format, NULL) == HEARTH_OK && format->reasoning.open;
    bool can_fill_in = model_info(self->model)->fim_prefix != HEARTH_NO_TOKEN;
    *result = json_pack("{s:b, s:b, s:o, s:o, s:o}", "can_reason", can_reason, "can_fill_in", can_fill_in, "profile",
                        model_profile_json(self->model), "capabilities", model_capabilities_json(self->model),
                        "chat_template", json_from_text(model_info(self->model)->chat_template));
    return HEARTH_OK;
}

/* In a conversation the next question follows `turn`, so that is kept warm too. */
static void keep_workspace_warm(worker *self, const json_t *request, json_t *turn) {
    static const char *const kept_keys[] = {"root", "owner", "use_tools", "max_tokens"};
    const char *root = json_text_at(request, "root", NULL);
    if (!root || !is_cached(request))
        return;
    json_t *warm = json_object();
    for (size_t i = 0; i < COUNT_OF(kept_keys); i++)
        json_object_set(warm, kept_keys[i], json_object_get(request, kept_keys[i]));
    json_t *turns = json_copy(json_object_get(request, "turns"));
    json_array_append(turns, turn);
    json_object_set_new(warm, "turns", turns);
    json_object_del(self->warm_requests, root);
    if (json_object_size(self->warm_requests) >= MAX_WATCHES)
        json_object_del(self->warm_requests, json_object_iter_key(json_object_iter(self->warm_requests)));
    json_object_set_new(self->warm_requests, root, warm);
    replace(&self->watch, json_string(root));
}

static hearth_status run_ask(worker *self, json_t *request, json_t **result, hearth_error *error) {
    drop_last_turn(self);
    TRY(workspace_ask(self->session, request, emit, self, result, error));
    keep_workspace_warm(self, request, json_object_get(*result, "turn"));
    return HEARTH_OK;
}

static hearth_status run_explain(worker *self, json_t *request, json_t **result, hearth_error *error) {
    return workspace_explain(self->session, request, emit, self, result, error);
}

static hearth_status run_warm(worker *self, json_t *request, json_t **result, hearth_error *error) {
    drop_last_turn(self);
    TRY(workspace_warm(self->session, request, result, error));
    keep_workspace_warm(self, request, NULL);
    return HEARTH_OK;
}

static hearth_status run_rewarm(worker *self, json_t *request, json_t **result, hearth_error *error) {
    json_t *warm = json_object_get(self->warm_requests, json_text_at(request, "root", ""));
    if (!warm)
        return FAIL(error, HEARTH_NOT_FOUND, "that workspace was not asked about");
    drop_last_turn(self);
    return workspace_warm(self->session, warm, result, error);
}

static hearth_status run_replay(worker *self, json_t *request, json_t **result, hearth_error *error) {
    (void)request;
    (void)result;
    const json_t *asked = json_object_get(self->last_turn, "request");
    chat_prompt prompt;
    hearth_status status =
        asked ? chat_prompt_next(self->model, asked, json_object_get(self->last_turn, "result"), &prompt, error)
              : FAIL(error, HEARTH_NOT_FOUND, "no turn is left to replay");
    if (status == HEARTH_OK) {
        hearth_prompt view = chat_prompt_view(&prompt, asked);
        if (view.token_count > 0)
            status = session_prefill(self->session, &view, error);
        chat_prompt_free(&prompt);
    }
    if (status != HEARTH_CANCELLED)
        replace(&self->last_turn, NULL);
    return status;
}

static void add_subfolders(const char *root, const char *parent, workspace_ignores *ignores, json_t *folders) {
    char *folder = path_join(root, parent);
    uv_fs_t scan;
    uv_dirent_t entry;
    bool listed = uv_fs_scandir(NULL, &scan, folder, 0, NULL) >= 0;
    while (listed && json_array_size(folders) < MAX_WATCHED_FOLDERS && uv_fs_scandir_next(&scan, &entry) == 0) {
        if (entry.type != UV_DIRENT_DIR && entry.type != UV_DIRENT_UNKNOWN)
            continue;
        char *name = path_join(parent, entry.name);
        char *path = path_join(root, name);
        if (file_lstat(path).kind == FILE_FOLDER && !workspace_ignored(ignores, name, true))
            json_array_append_new(folders, json_string(name));
        free(path);
        free(name);
    }
    uv_fs_req_cleanup(&scan);
    free(folder);
}

/* Breadth first, so that the limit leaves out the deepest. */
static hearth_status run_list_folders(worker *self, json_t *request, json_t **result, hearth_error *error) {
    const char *root = json_text_at(request, "root", "");
    workspace_ignores *ignores = workspace_ignores_open(root);
    json_t *folders = json_pack("[s]", "");
    for (size_t i = 0; i < json_array_size(folders) && !self->channel.cancelled; i++)
        add_subfolders(root, json_string_value(json_array_get(folders, i)), ignores, folders);
    workspace_ignores_close(ignores);
    *result = json_pack("{s:o}", "folders", folders);
    return self->channel.cancelled ? FAIL(error, HEARTH_CANCELLED, "the listing was cancelled") : HEARTH_OK;
}

/* The client empties the store afterwards, so nothing of the owner's may be left to write. */
static hearth_status run_forget(worker *self, json_t *request, json_t **result, hearth_error *error) {
    (void)result;
    (void)error;
    json_t *owner = json_object_get(request, "owner");
    if (text_equals(json_string_value(owner), session_owner(self->session)))
        session_forget(self->session);
    if (json_equal(owner, json_object_get(json_object_get(self->last_turn, "request"), "owner")))
        drop_last_turn(self);
    const char *root = NULL;
    json_t *warm = NULL;
    json_object_foreach (self->warm_requests, root, warm) {
        if (json_equal(owner, json_object_get(warm, "owner"))) {
            json_object_del(warm, "owner");
            json_object_del(warm, "turns");
        }
    }
    model_forget(self->model, json_string_value(owner));
    return HEARTH_OK;
}

static const worker_op ops[] = {
    {"reply", run_reply, .for_clients = true, .counted = true},
    {"ask", run_ask, .for_clients = true, .counted = true},
    {"count", run_count, .for_clients = true},
    {"explain", run_explain, .for_clients = true},
    {"warm", run_warm, .for_clients = true},
    {"describe", run_describe, .for_clients = true},
    {"replay", run_replay, .for_clients = false},
    {"rewarm", run_rewarm, .for_clients = false},
    {"list_folders", run_list_folders, .for_clients = false},
    {"forget", run_forget, .for_clients = false},
};

const worker_op *worker_op_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (text_equals(ops[i].name, name))
            return &ops[i];
    return NULL;
}

bool worker_offers(const char *op) {
    const worker_op *found = worker_op_named(op);
    return found && found->for_clients;
}
