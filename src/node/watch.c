/* Workspaces that were asked about, each kept warm by the worker that answered. That worker also lists the folders
 * to watch, since reading ignore rules could hold the node up. */
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"
#include "node/node.h"
#include "node/worker.h"

#define SETTLE_MS 1500

typedef struct watch {
    struct watch *next; /* asked about earlier */
    resident *worker;
    char *root;
    LIST(uv_fs_event_t *) folders;
    json_t *listed; /* its keys are the folders that matter */
    bool needs_listing, needs_warming, running;
    uint64_t due_at;
    json_int_t warmings;
} watch;

/* A handle for a whole tree also reports ignored folders, and reports a folder as changed with each file in it. */
static bool matters_in_tree(const watch *self, const char *name, int events) {
    char *folder = path_parent(name);
    char *path = path_join(self->root, name);
    path_use_slashes(folder);
    bool matters = json_object_get(self->listed, text_equals(folder, ".") ? "" : folder) &&
                   ((events & UV_RENAME) || file_lstat(path).kind != FILE_FOLDER);
    free(path);
    free(folder);
    return matters;
}

static void on_change(uv_fs_event_t *handle, const char *name, int events, int result) {
    (void)result;
    watch *self = handle->data;
    if (os_watches_whole_trees && name && !matters_in_tree(self, name, events))
        return;
    /* libuv calls every creation and removal a rename. It may be a folder's, or change what is ignored. */
    self->needs_listing |= (events & UV_RENAME) || !name || text_equals(path_name(name), ".gitignore");
    self->needs_warming = true;
    self->due_at = uv_now(handle->loop) + SETTLE_MS;
}

static void free_folder(uv_handle_t *folder) { free(folder); }

static void close_folders(uv_fs_event_t **folders, size_t count) {
    for (size_t i = 0; i < count; i++)
        uv_close((uv_handle_t *)folders[i], free_folder);
    free(folders);
}

/* The new handles start before the old ones close, so that no change falls in between. A folder that the system
 * refuses to watch only goes unwarmed: every question looks at the files afresh. */
static void watch_folders(watch *self, const json_t *names) {
    uv_fs_event_t **old = self->folders.items;
    size_t old_count = self->folders.count;
    memset(&self->folders, 0, sizeof self->folders);
    json_object_clear(self->listed);
    size_t index = 0;
    json_t *name = NULL;
    json_array_foreach (names, index, name) {
        json_object_set(self->listed, json_string_value(name), json_true());
        if (os_watches_whole_trees && index > 0)
            continue;
        uv_fs_event_t *folder = xcalloc(1, sizeof *folder);
        uv_fs_event_init(&self->worker->node->loop, folder);
        folder->data = self;
        char *path = path_join(self->root, json_string_value(name));
        if (uv_fs_event_start(folder, on_change, path, os_watches_whole_trees ? UV_FS_EVENT_RECURSIVE : 0) == 0)
            LIST_PUSH(&self->folders, folder);
        else
            uv_close((uv_handle_t *)folder, free_folder);
        free(path);
    }
    close_folders(old, old_count);
}

static void remove_watch(watch **place) {
    watch *self = *place;
    *place = self->next;
    close_folders(self->folders.items, self->folders.count);
    json_decref(self->listed);
    free(self->root);
    free(self);
}

void watch_add(node *self, resident *worker, const char *root) {
    watch **place = &self->watches;
    for (size_t seen = 1; *place && !text_equals((*place)->root, root); seen++) {
        if (seen == MAX_WATCHES)
            remove_watch(place);
        else
            place = &(*place)->next;
    }
    watch *found = *place;
    if (found) {
        *place = found->next;
    } else {
        found = xcalloc(1, sizeof *found);
        *found = (watch){.root = xstrdup(root), .listed = json_object(), .needs_listing = true};
    }
    found->next = self->watches;
    self->watches = found;
    found->worker = worker;
    found->running = false;
    found->needs_warming = true;
}

bool watch_start_task(node *self, uint64_t *due_at) {
    for (watch *each = self->watches; each; each = each->next) {
        if (!(each->needs_listing || each->needs_warming) || each->worker->state != RESIDENT_READY)
            continue;
        if (each->due_at > uv_now(&self->loop)) {
            *due_at = MIN(*due_at, each->due_at);
            continue;
        }
        bool lists = each->needs_listing;
        *(lists ? &each->needs_listing : &each->needs_warming) = false;
        each->running = true;
        resident_run_task(each->worker, lists ? TASK_LIST_FOLDERS : TASK_WARM,
                          json_pack("{s:s, s:s}", "op", lists ? "list_folders" : "rewarm", "root", each->root));
        return true;
    }
    return false;
}

/* A cancelled task is taken up again. One that failed waits for the next edit or question. */
void watch_task_ended(node *self, const resident *worker, const json_t *result) {
    for (watch *each = self->watches; each; each = each->next) {
        if (each->worker != worker || !each->running)
            continue;
        each->running = false;
        bool listed = worker->task == TASK_LIST_FOLDERS;
        if (result && listed)
            watch_folders(each, json_object_get(result, "folders"));
        else if (result)
            each->warmings++;
        else if (worker->cancelled)
            *(listed ? &each->needs_listing : &each->needs_warming) = true;
    }
}

void watch_drop(node *self, const resident *worker) {
    for (watch **place = &self->watches; *place;) {
        if ((*place)->worker == worker)
            remove_watch(place);
        else
            place = &(*place)->next;
    }
}

json_t *watches_json(const node *self) {
    json_t *list = json_array();
    for (const watch *each = self->watches; each; each = each->next)
        json_array_append_new(list, json_pack("{s:s, s:O, s:I, s:I, s:b}", "root", each->root, "model",
                                              json_object_get(each->worker->route, "name"), "watched_folders",
                                              (json_int_t)each->folders.count, "warmings", each->warmings, "pending",
                                              each->needs_listing || each->needs_warming || each->running));
    return list;
}
