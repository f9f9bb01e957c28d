/* The real llama.cpp module, with faults that a test asks for. Point HEARTH_ENGINES at this module's folder.
 *
 * A file named CALL.FAULT in the folder $FAULT_ENGINE arms a fault. CALL is inspect, model_open, eval, save or load.
 * The file may hold a number of calls to let through first. The faults:
 *   crash  kills the process, once
 *   fail   returns a failure, once
 *   hold   makes the file CALL.held, and waits until that is removed or the evaluation is cancelled */
#include "base/file.h"
#include "hearth_engine.h"

#include <signal.h>
#include <stdio.h>

static const hearth_engine *real;

static char *fault_path(const char *call, const char *fault) {
    return xformat("%s/%s.%s", getenv("FAULT_ENGINE"), call, fault);
}

/* Counts the file's number down, and consumes the file at 0. */
static bool is_due(const char *call, const char *fault) {
    char *path = fault_path(call, fault);
    buffer text = {0};
    bool armed = file_read(path, KIB, &text, NULL) == HEARTH_OK;
    long left = strtol(buffer_text(&text), NULL, 10);
    buffer_resize(&text, 0);
    buffer_format(&text, "%ld", left - 1);
    if (armed && left > 0)
        file_replace(path, text.data, text.size, FILE_PRIVATE, NULL);
    else if (armed)
        file_remove(path, NULL);
    buffer_free(&text);
    free(path);
    return armed && left <= 0;
}

static void hold(const char *call, const hearth_eval *eval) {
    char *path = fault_path(call, "held");
    file_replace(path, "", 0, FILE_PRIVATE, NULL);
    while (file_stat(path).kind != FILE_ABSENT && !(eval && eval->cancelled && eval->cancelled(eval->context)))
        uv_sleep(1);
    file_remove(path, NULL);
    free(path);
}

static hearth_status inject(const char *call, const hearth_eval *eval, hearth_error *error) {
    if (is_due(call, "crash"))
        raise(SIGKILL);
    if (is_due(call, "hold"))
        hold(call, eval);
    return is_due(call, "fail") ? FAIL(error, HEARTH_ENGINE_FAILED, "an injected failure of %s", call) : HEARTH_OK;
}

static hearth_status inspect(const char *path, const char *kv_type, hearth_model_facts *facts, hearth_error *error) {
    TRY(inject("inspect", NULL, error));
    return real->inspect(path, kv_type, facts, error);
}

static hearth_status model_open(const char *path, const hearth_engine_options *options, hearth_engine_model **model,
                                hearth_engine_model_info *info, hearth_error *error) {
    TRY(inject("model_open", NULL, error));
    return real->model_open(path, options, model, info, error);
}

static hearth_status evaluate(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error) {
    TRY(inject("eval", eval, error));
    return real->eval(sequence, eval, error);
}

static hearth_status save(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                          hearth_error *error) {
    TRY(inject("save", NULL, error));
    return real->save(sequence, from, to, data, size, error);
}

static hearth_status load(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                          hearth_error *error) {
    hearth_status status = inject("load", NULL, error);
    if (status == HEARTH_OK)
        return real->load(sequence, from, to, data, size, error);
    real->truncate(sequence, 0, error);
    return status;
}

const hearth_engine *hearth_engine_entry(void) {
    static uv_lib_t module;
    static hearth_engine wrapped;
    const hearth_engine *(*entry)(void) = NULL;
    if (uv_dlopen(REAL_ENGINE, &module) != 0 || uv_dlsym(&module, "hearth_engine_entry", (void **)&entry) != 0) {
        fprintf(stderr, "%s\n", uv_dlerror(&module));
        abort();
    }
    real = entry();
    wrapped = *real;
    wrapped.inspect = inspect;
    wrapped.model_open = model_open;
    wrapped.eval = evaluate;
    wrapped.save = save;
    wrapped.load = load;
    return &wrapped;
}
