#include "base/text.h"
#include "cli/command.h"
#include "node/client.h"

#include <stdio.h>

static const short_text unknown = {"-"};

static short_text size_at(const json_t *object, const char *key) {
    int64_t bytes = json_integer_at(object, key, -1);
    return bytes < 0 ? unknown : size_text((uint64_t)bytes);
}

static short_text duration_at(const json_t *object, const char *key) {
    double milliseconds = json_number_at(object, key, -1);
    return milliseconds < 0 ? unknown : duration_text(milliseconds);
}

static short_text count_at(const json_t *object, const char *key) {
    short_text count = unknown;
    if (json_is_integer(json_object_get(object, key)))
        snprintf(count.text, sizeof count.text, "%lld", (long long)json_integer_at(object, key, 0));
    return count;
}

static short_text rate_at(const json_t *object, const char *key) {
    short_text percent = unknown;
    if (json_is_number(json_object_get(object, key)))
        snprintf(percent.text, sizeof percent.text, "%.0f%%", 100 * json_number_at(object, key, 0));
    return percent;
}

static json_t *resident_row(const json_t *model) {
    const json_t *plan = json_object_get(model, "plan");
    return json_pack("[s+, s, s, s, s, s, s, s, s, s, s]", json_text_at(model, "model", ""),
                     json_flag_at(model, "always_warm", false) ? " (always warm)" : "",
                     json_text_at(model, "state", ""), json_text_at(plan, "runtime", "-"),
                     json_text_at(plan, "device", "-"), count_at(plan, "context").text,
                     size_at(model, "resident_bytes").text, size_at(model, "estimated_bytes").text,
                     size_at(model, "swapped_bytes").text, duration_at(model, "load_ms").text,
                     count_at(model, "requests").text, rate_at(model, "token_hit_rate").text);
}

static json_t *unloaded_row(const json_t *model) {
    return json_pack("[s, s, s, s]", json_text_at(model, "model", ""), duration_at(model, "load_ms").text,
                     duration_at(model, "unload_ms").text, json_text_at(model, "reason", ""));
}

static json_t *workspace_row(const json_t *workspace) {
    return json_pack("[s, s, s, s]", json_text_at(workspace, "root", ""), json_text_at(workspace, "model", ""),
                     count_at(workspace, "watched_folders").text,
                     json_flag_at(workspace, "pending", false) ? "warming" : "up to date");
}

static void print_table(const char *const *heading, const json_t *items, json_t *(*row_of)(const json_t *item)) {
    if (json_array_size(items) == 0)
        return;
    json_t *rows = json_pack("[o]", json_from_texts(heading));
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (items, index, item)
        json_array_append_new(rows, row_of(item));
    cli_print("\n");
    cli_print_table(rows);
    json_decref(rows);
}

static void print_memory(const json_t *memory) {
    cli_print("Memory  %s available of %s", size_at(memory, "available_bytes").text,
              size_at(memory, "total_bytes").text);
    if (json_is_integer(json_object_get(memory, "cgroup_limit_bytes")))
        cli_print("; %s of the cgroup's %s", size_at(memory, "cgroup_available_bytes").text,
                  size_at(memory, "cgroup_limit_bytes").text);
    if (json_is_integer(json_object_get(memory, "limit_bytes")))
        cli_print("; models are limited to %s", size_at(memory, "limit_bytes").text);
    if (json_is_number(json_object_get(memory, "pressure_percent")))
        cli_print("; pressure %.1f%%", json_number_at(memory, "pressure_percent", 0));
    cli_print("\n");
}

static void print_swap(const json_t *swap) {
    const json_t *zram = json_object_get(swap, "zram");
    if (json_integer_at(swap, "total_bytes", -1) == 0)
        cli_print("Swap    none");
    else
        cli_print("Swap    %s used of %s", size_at(swap, "used_bytes").text, size_at(swap, "total_bytes").text);
    if (json_is_object(zram))
        cli_print("; zram holds %s in %s\n", size_at(zram, "stored_bytes").text, size_at(zram, "used_bytes").text);
    else
        cli_print("; no zram\n");
}

static void print_cache(const json_t *cache) {
    cli_print("Cache   %s on disk", size_at(cache, "disk_bytes").text);
    if (json_integer_at(cache, "requests", 0) > 0)
        cli_print("; reused by %s of %s requests, for %s of their prompt tokens", count_at(cache, "hits").text,
                  count_at(cache, "requests").text, rate_at(cache, "token_hit_rate").text);
    cli_print("\n");
}

static void print_status(const json_t *status) {
    if (json_flag_at(status, "running", false))
        cli_print("Node    process %s, up %s; requests: %s running, %s queued\n", count_at(status, "pid").text,
                  duration_at(status, "uptime_ms").text, count_at(status, "running_requests").text,
                  count_at(status, "queued_requests").text);
    else
        cli_print("Node    not running; the next question starts it\n");
    print_memory(json_object_get(status, "memory"));
    print_swap(json_object_get(status, "swap"));
    print_cache(json_object_get(status, "cache"));
    const char *not_warm =
        json_text_at(json_object_get(json_object_get(status, "always_warm"), "error"), "message", NULL);
    if (not_warm)
        cli_print("The always-warm model is not loaded: %s\n", not_warm);
    print_table((const char *[]){"MODEL", "STATE", "ENGINE", "DEVICE", "CONTEXT", "MEMORY", "ESTIMATE", "SWAPPED",
                                 "LOAD", "REQUESTS", "CACHED", NULL},
                json_object_get(status, "models"), resident_row);
    print_table((const char *[]){"UNLOADED", "LOAD", "UNLOAD", "BECAUSE", NULL}, json_object_get(status, "unloaded"),
                unloaded_row);
    print_table((const char *[]){"WORKSPACE", "MODEL", "FOLDERS", "STATE", NULL}, json_object_get(status, "workspaces"),
                workspace_row);
}

static hearth_status run(cli_call *call, hearth_error *error) {
    json_t *request = json_pack("{s:s}", "op", "status");
    json_t *status = NULL;
    hearth_status outcome = node_call_until(request, cli_interrupted, &status, error);
    if (outcome == HEARTH_OK)
        (call->json ? cli_print_json : print_status)(status);
    json_decref(status);
    json_decref(request);
    return outcome;
}

const cli_command command_node_status = {.name = "node status",
                                         .usage = "",
                                         .summary = "Show resident models, memory, swap and the cache",
                                         .shared = CLI_JSON,
                                         .run = run};
