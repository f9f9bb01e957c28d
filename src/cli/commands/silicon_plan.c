#include "base/text.h"
#include "cli/command.h"
#include "silicon/routes.h"
#include "silicon/tune.h"

static json_t *trial_row(const json_t *trial) {
    const json_t *measured = json_object_get(trial, "measured");
    return json_pack(
        "[s, s, o, o, s, o, o, s, s, s]", json_text_at(trial, "runtime", ""), json_text_at(trial, "device", ""),
        json_sprintf("%d", (int)json_integer_at(measured, "threads", 0)),
        json_sprintf("%d", (int)json_integer_at(measured, "grid", 0)),
        duration_text(json_number_at(measured, "load_ms", 0)).text,
        json_sprintf("%.0f", json_number_at(measured, "prompt_tps", 0)),
        json_sprintf("%.1f", json_number_at(measured, "decode_tps", 0)),
        size_text((uint64_t)json_integer_at(measured, "host_peak_bytes", 0)).text,
        duration_text(json_number_at(measured, "answer_ms", 0)).text, route_flaw(measured) ? route_flaw(measured) : "");
}

static void print_trials(const json_t *trials) {
    json_t *rows = json_pack("[[ssssssssss]]", "ENGINE", "DEVICE", "THREADS", "GRID", "LOAD", "PROMPT TOK/S",
                             "DECODE TOK/S", "MEMORY", "WARM ANSWER", "");
    for (size_t i = 0; i < json_array_size(trials); i++)
        if (json_object_get(json_array_get(trials, i), "measured"))
            json_array_append_new(rows, trial_row(json_array_get(trials, i)));
    cli_print_table(rows);
    json_decref(rows);
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i), *failed = json_object_get(trial, "error");
        if (failed)
            cli_print("A trial of %s on %s failed: %s\n", json_text_at(trial, "artifact", ""),
                      json_text_at(trial, "device", ""), json_text_at(failed, "message", ""));
    }
    cli_print("\n");
}

static void print_plan(const json_t *plan) {
    const json_t *reasons = json_object_get(plan, "reasons");
    int threads = (int)json_integer_at(plan, "threads", 0);
    cli_print("%s with %s on %s: %d thread%s, %d tokens of context, about %s\n", json_text_at(plan, "artifact", ""),
              json_text_at(plan, "runtime", ""), json_text_at(plan, "device", ""), threads, threads == 1 ? "" : "s",
              (int)json_integer_at(plan, "context", 0),
              size_text((uint64_t)json_integer_at(plan, "memory_bytes", 0)).text);
    for (size_t i = 0; i < json_array_size(reasons); i++)
        if (json_is_string(json_array_get(reasons, i)))
            cli_print("  %s\n", json_string_value(json_array_get(reasons, i)));
}

static hearth_status run(cli_call *call, hearth_error *error) {
    static const model_observer observer = {cli_note, cli_progress, cli_interrupted};
    tune_effort effort = json_flag_at(call->options, "show", false)  ? TUNE_NONE
                         : json_flag_at(call->options, "all", false) ? TUNE_EXHAUSTIVE
                                                                     : TUNE_STEPWISE;
    json_t *result;
    TRY(tune_run(call->target, effort, &observer, &result, error));
    if (call->json) {
        cli_print_json(result);
    } else {
        if (json_array_size(json_object_get(result, "trials")) > 0)
            print_trials(json_object_get(result, "trials"));
        print_plan(json_object_get(result, "plan"));
    }
    json_decref(result);
    return HEARTH_OK;
}

static const cli_option options[] = {
    {"show", 0, CLI_FLAG, NULL, "show the present plan and measure nothing"},
    {"all", 0, CLI_FLAG, NULL, "try every thread count with every grid, on every route"},
    {0},
};

const cli_command command_silicon_plan = {
    .name = "silicon plan",
    .usage = "",
    .summary = "Measure a model's engines and devices, and use the fastest exact one",
    .shared = CLI_TARGET | CLI_JSON,
    .options = options,
    .run = run,
};
