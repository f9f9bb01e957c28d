#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "silicon/probe.h"

static short_text size_at(const json_t *object, const char *key) {
    int64_t bytes = json_integer_at(object, key, -1);
    return bytes < 0 ? (short_text){"-"} : size_text((uint64_t)bytes);
}

/* The strings of an array, or with `key` that of each of its objects. */
static json_t *joined(const json_t *array, const char *key) {
    buffer text = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = key ? json_object_get(json_array_get(array, i), key) : json_array_get(array, i);
        if (json_is_string(item))
            buffer_format(&text, "%s%s", text.size ? ", " : "", json_string_value(item));
    }
    json_t *value = json_string(text.size ? text.data : "-");
    buffer_free(&text);
    return value;
}

static json_t *device_row(const json_t *device) {
    const json_t *unified = json_object_get(device, "unified");
    return json_pack(
        "[s, s, o, s, s]", json_text_at(device, "class", ""), json_text_at(device, "name", "-"),
        json_sprintf("%s %s", json_text_at(device, "driver", "-"), json_text_at(device, "driver_version", "")),
        size_at(device, "memory_bytes").text,
        json_is_null(unified)   ? "-"
        : json_is_true(unified) ? "yes"
                                : "no");
}

static json_t *runtime_row(const json_t *runtime) {
    const json_t *can = json_object_get(runtime, "capabilities");
    const char *snapshots = json_is_false(json_object_get(can, "can_snapshot_kv")) ? "by replay" : "raw KV, by model";
    bool available = json_flag_at(runtime, "available", false);
    return json_pack(
        "[s, s, o, o, o, s, s]", json_text_at(runtime, "backend", ""), json_text_at(runtime, "version", "unavailable"),
        joined(json_object_get(runtime, "model_formats"), NULL), joined(json_object_get(runtime, "devices"), "name"),
        joined(json_object_get(runtime, "providers"), NULL), available ? snapshots : "-",
        json_flag_at(can, "supports_idle_evict", false) ? "yes" : "-");
}

static json_t *profile_row(const json_t *profile) {
    json_t *tiers = json_object_get(json_object_get(profile, "certification"), "tiers"), *outcome;
    const char *tier, *stale = json_text_at(profile, "stale", NULL);
    buffer state = {0};
    if (stale)
        buffer_format(&state, "stale: %s", stale);
    else if (!json_object_get(profile, "model"))
        buffer_puts(&state, "untested starting profile");
    else
        buffer_puts(&state, tiers ? "passed:" : "not certified");
    json_object_foreach (stale ? NULL : tiers, tier, outcome) {
        if (text_equals(json_string_value(outcome), "passed"))
            buffer_format(&state, " %s", tier);
    }
    json_t *row = json_pack("[s, s]", json_text_at(profile, "id", ""), state.data);
    buffer_free(&state);
    return row;
}

static json_t *unsupported_row(const json_t *entry) {
    return json_pack("[s, s]", json_text_at(entry, "what", ""), json_text_at(entry, "reason", ""));
}

static void print_section(const json_t *items, json_t *(*row)(const json_t *), const char *const *headings) {
    if (json_array_size(items) == 0)
        return;
    json_t *rows = json_pack("[o]", json_from_texts(headings));
    for (size_t i = 0; i < json_array_size(items); i++)
        json_array_append_new(rows, row(json_array_get(items, i)));
    cli_print("\n");
    cli_print_table(rows);
    json_decref(rows);
}

static void print_system(const json_t *probe) {
    const json_t *memory = json_object_get(probe, "memory"), *swap = json_object_get(probe, "swap");
    const json_t *zram = json_object_get(swap, "zram"), *cpu = json_array_get(json_object_get(probe, "devices"), 0);
    json_t *sets = joined(json_object_get(cpu, "instruction_sets"), NULL);
    cli_print("System  %s on %s, kernel %s\n", json_text_at(probe, "distribution", json_text_at(probe, "os", "")),
              json_text_at(probe, "arch", ""), json_text_at(probe, "kernel", "-"));
    if (json_text_at(probe, "board", NULL))
        cli_print("Board   %s\n", json_text_at(probe, "board", ""));
    if (json_integer_at(cpu, "cores", 0))
        cli_print("CPU     %d cores, %d threads\n", (int)json_integer_at(cpu, "cores", 0),
                  (int)json_integer_at(cpu, "threads", 0));
    cli_print("Vector  %s\n", json_string_value(sets));
    cli_print("Memory  %s usable of %s\n", size_at(memory, "usable_bytes").text, size_at(memory, "total_bytes").text);
    cli_print("Swap    %s used of %s; zram %s\n", size_at(swap, "used_bytes").text, size_at(swap, "total_bytes").text,
              json_is_object(zram) ? size_at(zram, "capacity_bytes").text : "is off");
    json_decref(sets);
}

static void print_limitations(const json_t *runtime) {
    const json_t *lines = json_object_get(runtime, "known_limitations");
    for (size_t i = 0; i < json_array_size(lines) && json_flag_at(runtime, "available", false); i++)
        if (json_is_string(json_array_get(lines, i)))
            cli_print("  %s: %s\n", json_text_at(runtime, "backend", ""), json_string_value(json_array_get(lines, i)));
}

static void print_probe(const json_t *probe) {
    const json_t *runtimes = json_object_get(probe, "runtimes");
    print_system(probe);
    print_section(json_object_get(probe, "devices"), device_row,
                  (const char *const[]){"CLASS", "DEVICE", "DRIVER", "MEMORY", "UNIFIED", NULL});
    print_section(runtimes, runtime_row,
                  (const char *const[]){"ENGINE", "VERSION", "FORMAT", "DEVICES", "PROVIDERS", "SNAPSHOTS",
                                        "UNLOADS WHEN IDLE", NULL});
    for (size_t i = 0; i < json_array_size(runtimes); i++)
        print_limitations(json_array_get(runtimes, i));
    print_section(json_object_get(probe, "unsupported"), unsupported_row,
                  (const char *const[]){"UNSUPPORTED", "REASON", NULL});
    print_section(json_object_get(probe, "profiles"), profile_row, (const char *const[]){"PROFILE", "STATE", NULL});
}

static hearth_status run(cli_call *call, hearth_error *error) {
    const char *root = json_text_at(call->options, "root", "/");
    if (file_stat(root).kind != FILE_FOLDER)
        return FAIL(error, HEARTH_NOT_FOUND, "%s is not a folder", root);
    json_t *probe;
    TRY(probe_run(root, &probe, error));
    (call->json ? cli_print_json : print_probe)(probe);
    json_decref(probe);
    return HEARTH_OK;
}

static const cli_option options[] = {
    {"root", 0, CLI_TEXT, "FOLDER", "read hardware from a copy of another machine's proc/ and sys/"},
    {0},
};

const cli_command command_silicon_probe = {
    .name = "silicon probe",
    .usage = "",
    .summary = "Show this machine's devices, memory, engines and profiles",
    .shared = CLI_JSON,
    .options = options,
    .run = run,
};
