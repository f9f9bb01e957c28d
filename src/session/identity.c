/* All that decides a model's arithmetic. State is reused only where every part agrees. */
#include "base/clock.h"
#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "session/private.h"

/* Raise it when the same tokens would be evaluated in other batches than before. */
#define SCHEDULE_VERSION 1

static hearth_status stamp_of(const char *path, digest *stamp, hearth_error *error) {
    file_info info = file_stat(path);
    *stamp = file_stamp(&info);
    return info.kind == FILE_ABSENT ? FAIL(error, HEARTH_NOT_FOUND, "%s has gone", path) : HEARTH_OK;
}

/* Reading gigabytes at each start would be slow, so a digest is remembered for as long as the file is untouched. */
static hearth_status file_digest(const char *path, digest *content, hearth_error *error) {
    struct {
        digest content, check; /* the check covers the content and the stamp */
    } note;
    digest stamp;
    char *resolved = NULL;
    TRY(stamp_of(path, &stamp, error));
    TRY(path_resolve(path, &resolved, error));
    char *folder = home_path(HOME_CACHE, "digests");
    char *note_path = path_join(folder, digest_text(digest_of(resolved, strlen(resolved))).text);
    buffer saved = {0};
    bool known = file_read(note_path, sizeof note, &saved, NULL) == HEARTH_OK && saved.size == sizeof note;
    if (known)
        memcpy(&note, saved.data, sizeof note);
    hearth_status status = HEARTH_OK;
    if (!known || !digest_equals(note.check, digest_chain(stamp, &note.content, sizeof(digest)))) {
        status = digest_of_file(path, &note.content, error);
        note.check = digest_chain(stamp, &note.content, sizeof(digest));
        if (status == HEARTH_OK && folder_make(folder, NULL) == HEARTH_OK)
            file_replace_parts(note_path, &(file_part){&note, sizeof note}, 1, FILE_PRIVATE, false, NULL);
    }
    *content = note.content;
    buffer_free(&saved);
    free(note_path);
    free(folder);
    free(resolved);
    return status;
}

static json_t *digest_json(digest value) { return json_string(digest_text(value).text); }

static json_t *cpu_name(void) {
    uv_cpu_info_t *cpus = NULL;
    int count = 0;
    uv_cpu_info(&cpus, &count);
    json_t *name = json_from_text(count ? cpus[0].model : NULL);
    uv_free_cpu_info(cpus, count);
    return name;
}

static void set_text(json_t *parts, const char *key, const char *text) {
    json_object_set_new(parts, key, json_from_text(text));
}

static hearth_status merge_object(json_t *parts, const char *text, const char *name, hearth_error *error) {
    json_t *more = NULL;
    TRY(json_parse(text, strlen(text), name, &more, error));
    json_object_update_missing(parts, more);
    json_decref(more);
    return HEARTH_OK;
}

hearth_status identity_describe(hearth_model *model, const hearth_engine_options *options, hearth_error *error) {
    const hearth_engine_model_info *info = &model->info;
    const vocabulary *words = &model->vocabulary;
    digest weights = {0};
    for (const char *const *path = info->files; *path; path++) {
        digest content;
        LIST_PUSH(&model->files, file_stat(*path));
        TRY(file_digest(*path, &content, error));
        weights = digest_chain(weights, &content, sizeof content);
    }
    digest tokenizer = digest_of(words->bytes.data, words->bytes.size);
    tokenizer = digest_chain(tokenizer, words->starts, words->size * sizeof *words->starts);
    tokenizer = digest_chain(tokenizer, words->flags, words->size);
    const char *template = info->chat_template ? info->chat_template : "";
    json_t *parts = json_pack(
        "{s:o, s:o, s:o, s:i, s:i, s:i, s:i, s:i, s:o}", "model", digest_json(weights), "tokenizer",
        digest_json(tokenizer), "chat_template", digest_json(digest_of(template, strlen(template))), "start_token",
        info->adds_bos ? info->bos : HEARTH_NO_TOKEN, "context", (int)info->context, "threads", (int)options->threads,
        "batch_size", (int)info->batch_size, "schedule", SCHEDULE_VERSION, "cpu", cpu_name());
    model->identity_parts = parts;
    set_text(parts, "engine", model->engine->name);
    set_text(parts, "engine_version", info->runtime_version);
    set_text(parts, "engine_options", options->engine_options);
    set_text(parts, "provider", info->provider);
    set_text(parts, "provider_version", info->provider_version);
    set_text(parts, "device", info->device);
    set_text(parts, "driver", info->driver_version);
    set_text(parts, "kv_type", options->kv_type);
    set_text(parts, "os", os_name);
    set_text(parts, "arch", os_arch());
    return merge_object(parts, info->arithmetic ? info->arithmetic : "{}", "the engine's arithmetic", error);
}

static bool written_since(file_info before, file_info now) {
    return now.size != before.size || now.modified_ns != before.modified_ns;
}

hearth_status identity_check_loading(const hearth_model *model, const char *path, file_info before, int64_t began_ms,
                                     hearth_error *error) {
    file_info now = file_stat(path);
    bool changed = now.inode != before.inode || (now.kind == FILE_REGULAR && written_since(before, now));
    /* The engine names its other files only once it has read them. A time in the future is another clock's. */
    for (const char *const *file = model->info.files; *file && !changed; file++) {
        int64_t changed_ms = file_stat(*file).changed_ns / 1000000;
        changed = !text_equals(*file, path) && changed_ms > began_ms && changed_ms <= clock_unix_ms();
    }
    return changed ? FAIL(error, HEARTH_BUSY, "%s changed while it was being loaded; try again", path) : HEARTH_OK;
}

hearth_status identity_check_files(const hearth_model *model, hearth_error *error) {
    for (size_t i = 0; i < model->files.count; i++) {
        file_info now = file_stat(model->info.files[i]);
        if (now.inode == model->files.items[i].inode && written_since(model->files.items[i], now))
            return FAIL(error, HEARTH_MISMATCH, "%s was written to while it was loaded; load it again",
                        model->info.files[i]);
    }
    return HEARTH_OK;
}

digest identity_digest(const json_t *parts) {
    buffer text = {0};
    json_append_to(&text, parts, JSON_COMPACT | JSON_SORT_KEYS);
    digest value = digest_of(text.data, text.size);
    buffer_free(&text);
    return value;
}
