#include "engine/engine.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

static char *module_folder(void) {
    const char *chosen = getenv("HEARTH_ENGINES");
    /* A relative folder would be looked up in someone's repository. */
    return chosen && path_is_absolute(chosen) ? xstrdup(chosen) : installed_path("lib/hearth/engines");
}

void engine_names(string_list *names) {
    char *folder = module_folder();
    string_list files = {0};
    folder_list(folder, &files, NULL);
    for (size_t i = 0; i < files.count; i++)
        if (text_ends_with(files.items[i], os_module_suffix))
            LIST_PUSH(names, xmemdup(files.items[i], strlen(files.items[i]) - strlen(os_module_suffix)));
    string_list_free(&files);
    free(folder);
}

static hearth_status check_table(const char *path, const hearth_engine *table, hearth_error *error) {
    if (!table || table->abi != HEARTH_ENGINE_ABI)
        return FAIL(error, HEARTH_UNSUPPORTED, "%s was built for engine interface %u, not %u; build it again", path,
                    table ? table->abi : 0, HEARTH_ENGINE_ABI);
    bool complete = table->name && table->model_format && table->describe && table->recognizes && table->inspect &&
                    table->model_open && table->model_close && table->tokenize && table->token_bytes &&
                    table->sequence_open && table->sequence_close && table->eval && table->length && table->truncate;
    return complete ? HEARTH_OK : FAIL(error, HEARTH_UNSUPPORTED, "%s lacks a call that every engine needs", path);
}

static hearth_status load_module(const char *path, const hearth_engine **engine, hearth_error *error) {
    uv_lib_t library;
    const hearth_engine *(*entry)(void) = NULL;
    if (os_library_open(path, &library) != 0 || uv_dlsym(&library, "hearth_engine_entry", (void **)&entry) != 0) {
        hearth_status status = FAIL(error, HEARTH_NOT_FOUND, "cannot load %s (%s); install Hearth again to restore it",
                                    path, uv_dlerror(&library));
        uv_dlclose(&library);
        return status;
    }
    *engine = entry();
    return check_table(path, *engine, error);
}

hearth_status engine_load(const char *name, const hearth_engine **engine, hearth_error *error) {
    char *folder = module_folder();
    char *path = xformat("%s/%s%s", folder, name, os_module_suffix);
    bool installed = path_name(name) == name && file_stat(path).kind == FILE_REGULAR;
    hearth_status status = installed
                               ? load_module(path, engine, error)
                               : FAIL(error, HEARTH_NOT_FOUND, "no engine named %s is installed in %s", name, folder);
    free(path);
    free(folder);
    return status;
}

hearth_status engine_for_path(const char *path, const char *name, const hearth_engine **engine, hearth_error *error) {
    if (file_stat(path).kind == FILE_ABSENT)
        return FAIL(error, HEARTH_NOT_FOUND, "there is no model at %s", path);
    if (name)
        return engine_load(name, engine, error);
    string_list names = {0};
    buffer tried = {0};
    bool found = false;
    engine_names(&names);
    for (size_t i = 0; i < names.count && !found; i++) {
        hearth_error absence;
        bool loaded = engine_load(names.items[i], engine, &absence) == HEARTH_OK;
        found = loaded && (*engine)->recognizes(path);
        buffer_format(&tried, "%s%s: %s%s", i ? "; " : "", names.items[i], loaded ? "reads " : "",
                      loaded ? (*engine)->model_format : absence.message);
    }
    hearth_status status = found ? HEARTH_OK
                                 : FAIL(error, HEARTH_BAD_MODEL,
                                        "%s is in no format that an engine here reads (%s); `hearth model build` "
                                        "converts a safetensors model",
                                        path, names.count ? tried.data : "none is installed");
    buffer_free(&tried);
    string_list_free(&names);
    return status;
}

static const char *broken_promise(const hearth_engine *engine, const hearth_engine_model_info *info) {
    if (!info->vocab_size || !info->context || !info->max_rows || !info->free_rows)
        return "a size of zero";
    if (!info->grid || info->grid > info->batch_size)
        return "a grid that does not fit its batch";
    if (!info->files || !info->files[0] || !info->runtime_version || !info->device || !info->device_class)
        return "too little to identify its state";
    if (info->saves && (!engine->save || !engine->load))
        return "that it saves state, without the calls for it";
    if (info->adds_bos && (uint32_t)info->bos >= info->vocab_size)
        return "a start token outside its vocabulary";
    return NULL;
}

hearth_status engine_check_info(const hearth_engine *engine, const hearth_engine_model_info *info,
                                hearth_error *error) {
    const char *fault = broken_promise(engine, info);
    return fault ? FAIL(error, HEARTH_ENGINE_FAILED, "the %s engine reported %s", engine->name, fault) : HEARTH_OK;
}
