#include "base/stream.h"
#include "base/text.h"
#include "cli/answer.h"
#include "cli/input.h"
#include "cli/question.h"
#include "cli/terminal.h"

#include <inttypes.h>

enum { BAR_WIDTH = 60, MOST_PATHS = 20 };

static void print_bar(const json_t *manifest) {
    int64_t hot = json_integer_at(manifest, "hot_tokens", 0);
    int64_t fresh = json_integer_at(manifest, "evaluate_tokens", 0);
    /* What is hot may be on disk as well, and is shown once. */
    int64_t stored = MAX(json_integer_at(manifest, "prompt_tokens", 0) - hot - fresh, 0);
    const struct {
        int64_t tokens;
        const char *label;
        char mark;
        style look;
    } shares[] = {{hot, "hot", '#', STYLE_GREEN},
                  {stored, "on disk", '=', STYLE_CYAN},
                  {fresh, "to evaluate", '+', STYLE_YELLOW}};
    int64_t context = MAX(json_integer_at(manifest, "context", 0), 1);
    int64_t tokens = 0;
    int64_t drawn = 0;
    cli_print("[");
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        tokens += shares[i].tokens;
        for (; drawn < BAR_WIDTH && drawn * context < tokens * BAR_WIDTH; drawn++)
            terminal_show(STREAM_OUTPUT, shares[i].look, &shares[i].mark, 1);
    }
    cli_print("%*s]\n", (int)(BAR_WIDTH - drawn), "");
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        terminal_print(STREAM_OUTPUT, shares[i].look, "%s%c %" PRId64 " %s", i ? "   " : " ", shares[i].mark,
                       shares[i].tokens, shares[i].label);
    const json_t *estimate = json_object_get(manifest, "estimated_ms");
    if (json_is_number(estimate))
        cli_print(", about %s\n\n", duration_text(json_number_value(estimate)).text);
    else
        cli_print(" (speed not measured yet)\n\n");
}

static json_t *segment_place(const json_t *segment) {
    const char *path = json_text_at(segment, "path", "");
    int64_t first = json_integer_at(segment, "first_line", 0);
    return first ? json_sprintf("%s:%" PRId64 "-%" PRId64, path, first, json_integer_at(segment, "last_line", first))
                 : json_string(path);
}

static void print_segments(const json_t *segments) {
    json_t *rows = json_pack("[[ssssss]]", "STATUS", "TOKENS", "CLASS", "KIND", "FILE", "WHY");
    size_t i = 0;
    json_t *segment = NULL;
    json_array_foreach (segments, i, segment)
        json_array_append_new(rows, json_pack("[sossos]", json_text_at(segment, "status", ""),
                                              json_sprintf("%6" PRId64, json_integer_at(segment, "tokens", 0)),
                                              json_text_at(segment, "class", ""), json_text_at(segment, "kind", ""),
                                              segment_place(segment), json_text_at(segment, "reason", "")));
    cli_print_table(rows);
    json_decref(rows);
}

/* Lists the entries that are not "included", each with its text under `key`. */
static void print_paths(const json_t *entries, const char *heading, const char *key) {
    json_t *rows = json_pack("[[ss]]", heading, "");
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach (entries, i, entry)
        if (!json_flag_at(entry, "included", false))
            json_array_append_new(rows,
                                  json_pack("[ss]", json_text_at(entry, "path", ""), json_text_at(entry, key, "")));
    size_t count = json_array_size(rows) - 1;
    while (json_array_size(rows) > MOST_PATHS + 1)
        json_array_remove(rows, json_array_size(rows) - 1);
    if (count > MOST_PATHS)
        json_array_append_new(rows, json_pack("[ss]", "...", "--json lists more"));
    if (count > 0) {
        cli_print("\n");
        cli_print_table(rows);
    }
    json_decref(rows);
}

static void print_manifest(const json_t *manifest) {
    char *plan = plan_summary(json_object_get(manifest, "plan"));
    cli_print("%s, with %s\n", json_text_at(manifest, "root", ""), plan);
    free(plan);
    cli_print("The prompt takes %" PRId64 " of %" PRId64 " tokens; %" PRId64 " are stable, and %" PRId64
              " are kept for the answer.\n",
              json_integer_at(manifest, "prompt_tokens", 0), json_integer_at(manifest, "context", 0),
              json_integer_at(manifest, "stable_tokens", 0), json_integer_at(manifest, "reserved_tokens", 0));
    print_bar(manifest);
    print_segments(json_object_get(manifest, "segments"));
    print_paths(json_object_get(manifest, "invalidated"), "EDITED", "effect");
    print_paths(json_object_get(manifest, "files"), "LEFT OUT", "reason");
    size_t i = 0;
    json_t *notice = NULL;
    json_array_foreach (json_object_get(manifest, "notices"), i, notice)
        cli_print("%s%s\n", i ? "" : "\n", json_string_value(notice));
}

/* A program gets the prompt byte for byte; a terminal must not obey it. */
static void print_prompt(const json_t *prompt) {
    if (stream_is_terminal(STREAM_OUTPUT)) {
        terminal_show(STREAM_OUTPUT, STYLE_PLAIN, json_string_value(prompt), json_string_length(prompt));
        terminal_end_line(STREAM_OUTPUT);
    } else {
        terminal_pass(STREAM_OUTPUT, json_string_value(prompt), json_string_length(prompt));
    }
}

static hearth_status run(cli_call *call, hearth_error *error) {
    bool wants_prompt = json_flag_at(call->options, "prompt", false);
    json_t *request = NULL;
    json_t *manifest = NULL;
    hearth_status status = question_request(call, "explain", &request, error);
    json_object_set_new(request, "prompt", json_boolean(wants_prompt));
    if (status == HEARTH_OK)
        status = input_add_log(call, request, error);
    if (status == HEARTH_OK)
        status = answer_get(request, (answer_options){.display = ANSWER_COUNTED}, &manifest, error);
    json_decref(request);
    TRY(status);
    if (call->json)
        cli_print_json(manifest);
    else if (wants_prompt)
        print_prompt(json_object_get(manifest, "prompt"));
    else
        print_manifest(manifest);
    json_decref(manifest);
    return HEARTH_OK;
}

const cli_command command_node_explain_context = {
    .name = "node explain-context",
    .usage = "[QUESTION]",
    .summary = "Show what a question's prompt would hold, what is cached, and why",
    .max_arguments = SIZE_MAX,
    .shared = CLI_TARGET | CLI_GENERATION | CLI_JSON,
    .options = (const cli_option[]){{"prompt", 0, CLI_FLAG, NULL, "print the prompt itself"}, LOG_OPTIONS, {0}},
    .run = run,
};
