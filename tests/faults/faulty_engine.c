/* The real llama.cpp module, with faults that a test asks for. Point HEARTH_ENGINES at this module's folder.
 *
 * A file named CALL.FAULT in the folder $FAULT_ENGINE arms a fault. CALL is inspect, model_open, eval, save or load.
 * The file may hold a number of calls to let through first. The faults:
 *   crash  kills the process, once
 *   fail   returns a failure, once
 *   starve returns a lack of memory, once
 *   hold   makes the file CALL.held, and waits until that is removed or the evaluation is cancelled
 *
 * The faults below last. Their file holds the least depth, in tokens, at which they strike.
 *   eval.dies, truncate.dies, save.dies   kill the process
 *   model_open.refuses      fails, for a context of that size
 *   model_open.hides_state  says that it cannot save
 *   truncate.idles    keeps all tokens, and `length` hides those that should have gone
 *   truncate.empties  keeps none, and says so
 *   save.loses        drops the low bits of the last values
 *   eval.wavers       changes a logit by a little, and differently each time
 *   length.inflates   counts one token too many
 *   eval.swaps        counts a swapped page in $FAULT_ENGINE/proc/vmstat for each decoded token
 *   eval.burns        counts a joule in $FAULT_ENGINE/energy_uj for each evaluation; it wraps at 33 */
#include "base/file.h"
#include "hearth_engine.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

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

static bool strikes(const char *call, const char *fault, size_t depth) {
    char *path = fault_path(call, fault);
    buffer text = {0};
    bool armed = file_read(path, KIB, &text, NULL) == HEARTH_OK;
    size_t least = strtoul(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    free(path);
    return armed && depth > 0 && depth >= least;
}

static void die_at(const char *call, size_t depth) {
    if (strikes(call, "dies", depth))
        raise(SIGKILL);
}

/* Takes over the text. */
static void write_counter(const char *name, char *text) {
    char *path = xformat("%s/%s", getenv("FAULT_ENGINE"), name);
    file_replace_parts(path, &(file_part){text, strlen(text)}, 1, FILE_PRIVATE, false, NULL);
    free(path);
    free(text);
}

static void strain_system(size_t depth, size_t count) {
    static int pages, joules;
    if (count == 1 && strikes("eval", "swaps", depth))
        write_counter("proc/vmstat", xformat("pswpin 0\npswpout %d\n", ++pages));
    if (strikes("eval", "burns", depth))
        write_counter("energy_uj", xformat("%d\n", ++joules % 33 * 1000000));
}

/* The tokens that an idle truncate left in one sequence. */
static struct {
    const hearth_engine_sequence *sequence;
    size_t count;
} hidden;

static void forget_hidden(const hearth_engine_sequence *sequence) {
    if (hidden.sequence == sequence)
        hidden.sequence = NULL;
}

static size_t length(const hearth_engine_sequence *sequence) {
    size_t count = real->length(sequence) - (hidden.sequence == sequence ? hidden.count : 0);
    return count + strikes("length", "inflates", count);
}

static hearth_status cut(hearth_engine_sequence *sequence, size_t kept, hearth_error *error) {
    die_at("truncate", kept);
    if (strikes("truncate", "idles", kept)) {
        hidden.sequence = sequence;
        hidden.count = real->length(sequence) - MIN(kept, real->length(sequence));
        return HEARTH_OK;
    }
    forget_hidden(sequence);
    return real->truncate(sequence, strikes("truncate", "empties", kept) ? 0 : kept, error);
}

static void sequence_close(hearth_engine_sequence *sequence) {
    forget_hidden(sequence);
    real->sequence_close(sequence);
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
    if (is_due(call, "starve"))
        return FAIL(error, HEARTH_NO_MEMORY, "an injected lack of memory in %s", call);
    return is_due(call, "fail") ? FAIL(error, HEARTH_ENGINE_FAILED, "an injected failure of %s", call) : HEARTH_OK;
}

static hearth_status inspect(const char *path, const char *kv_type, hearth_model_facts *facts, hearth_error *error) {
    TRY(inject("inspect", NULL, error));
    return real->inspect(path, kv_type, facts, error);
}

static hearth_status model_open(const char *path, const hearth_engine_options *options, hearth_engine_model **model,
                                hearth_engine_model_info *info, hearth_error *error) {
    TRY(inject("model_open", NULL, error));
    TRY(real->model_open(path, options, model, info, error));
    if (strikes("model_open", "refuses", options->context)) {
        real->model_close(*model);
        return FAIL(error, HEARTH_NO_MEMORY, "an injected lack of device memory");
    }
    info->saves &= !strikes("model_open", "hides_state", options->context);
    return HEARTH_OK;
}

static hearth_status evaluate(hearth_engine_sequence *sequence, const hearth_eval *eval, hearth_error *error) {
    TRY(inject("eval", eval, error));
    die_at("eval", real->length(sequence));
    strain_system(real->length(sequence), eval->count);
    TRY(real->eval(sequence, eval, error));
    static int calls;
    if (eval->rows && strikes("eval", "wavers", real->length(sequence)))
        eval->logits[0] += 1e-4F * (float)++calls;
    return HEARTH_OK;
}

static hearth_status save(hearth_engine_sequence *sequence, size_t from, size_t to, void **data, size_t *size,
                          hearth_error *error) {
    TRY(inject("save", NULL, error));
    die_at("save", to);
    TRY(real->save(sequence, from, to, data, size, error));
    bool loses = strikes("save", "loses", to);
    for (size_t back = 2; loses && back <= 128; back += 2)
        ((char *)*data)[*size - back] = 0;
    return HEARTH_OK;
}

static hearth_status load(hearth_engine_sequence *sequence, size_t from, size_t to, const void *data, size_t size,
                          hearth_error *error) {
    forget_hidden(sequence);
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
    wrapped.length = length;
    wrapped.truncate = cut;
    wrapped.sequence_close = sequence_close;
    wrapped.save = save;
    wrapped.load = load;
    return &wrapped;
}
