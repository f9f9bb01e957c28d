#include "cli/refine_show.h"

#include "base/text.h"

static int count_at(const json_t *object, const char *key) { return (int)json_integer_at(object, key, 0); }

void refine_show_summary(const json_t *summary) {
    buffer reasons = {0};
    const char *reason = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(summary, "rejected_for"), reason, count)
        buffer_format(&reasons, "%s%s %d", reasons.size ? ", " : " (", reason, (int)json_integer_value(count));
    buffer_puts(&reasons, reasons.size ? ")" : "");
    if (count_at(summary, "resumed"))
        cli_note("Resumed after %d segments.", count_at(summary, "resumed"));
    cli_note("%d changed, %d unchanged, %d rejected%s; %s in %s", count_at(summary, "changed"),
             count_at(summary, "unchanged"), count_at(summary, "rejected"), buffer_text(&reasons),
             json_text_at(json_object_get(summary, "plan"), "model", "no model"),
             duration_text(json_number_at(summary, "wall_ms", 0)).text);
    buffer_free(&reasons);
}

static json_t *percent(const json_t *object, const char *key) {
    const json_t *rate = json_object_get(object, key);
    return json_is_number(rate) ? json_sprintf("%.2f%%", 100 * json_number_value(rate)) : json_string("-");
}

static void show_rates(const json_t *measurement) {
    static const char *const rates[][2] = {{"wer", "words"},
                                           {"cer", "characters"},
                                           {"written_wer", "words, with case and punctuation"},
                                           {"written_cer", "characters, with case and punctuation"}};
    json_t *rows = json_pack("[[s, s, s]]", "error rate", "before", "after");
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        json_array_append_new(rows, json_pack("[s, o, o]", rates[i][1],
                                              percent(json_object_get(measurement, "before"), rates[i][0]),
                                              percent(json_object_get(measurement, "after"), rates[i][0])));
    cli_print_table(rows);
    json_decref(rows);
}

void refine_show_measurement(const json_t *measurement) {
    const json_t *model = json_object_get(measurement, "model"), *speed = json_object_get(measurement, "speed");
    const json_t *peak = json_object_get(speed, "peak_bytes");
    cli_print("Model: %s, %s %s\n", json_text_at(model, "artifact", ""), json_text_at(model, "format", ""),
              json_text_at(model, "weights", ""));
    cli_print("Source: %s, revision %s, licence %s\n", json_text_at(model, "repository", "not recorded"),
              json_text_at(model, "revision", "not recorded"), json_text_at(model, "licence", "not recorded"));
    cli_print("Engine: %s %s on %s, threads: %d\n\n", json_text_at(model, "runtime", ""),
              json_text_at(model, "runtime_version", ""), json_text_at(model, "device", ""),
              count_at(model, "threads"));
    show_rates(measurement);
    cli_print("\nRejected: %.1f%% of %d segments\n", 100 * json_number_at(measurement, "rejection_rate", 0),
              count_at(measurement, "segments"));
    if (json_is_number(json_object_get(speed, "ttft_ms")))
        cli_print("Speed: first token in %s, %.1f tokens a second, %.2f segments a second, %s for the batch\n",
                  duration_text(json_number_at(speed, "ttft_ms", 0)).text,
                  json_number_at(speed, "tokens_per_second", 0), json_number_at(speed, "segments_per_second", 0),
                  duration_text(json_number_at(speed, "wall_ms", 0)).text);
    cli_print("Peak memory: %s\n", json_is_integer(peak) ? size_text((uint64_t)json_integer_value(peak)).text : "-");
}
