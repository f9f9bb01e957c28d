/* path, body, Host, Origin, Authorization: each dialect translates or refuses, and then writes only JSON. */
#include "fuzz.h"

#include "api/guard.h"
#include "api/routes.h"
#include "chat/request.h"

static const char result_text[] =
    "{\"text\": \"a\", \"reasoning\": \"b\", \"finish\": \"tool_calls\", \"prompt_tokens\": 1, \"usage\": {}, "
    "\"profile\": {}, \"plan\": {}, \"tool_calls\": [{\"index\": 0, \"id\": \"c\", \"name\": \"f\", \"arguments\": "
    "\"{}\"}]}";

static void require_json_lines(const buffer *out) {
    for (const char *line = buffer_text(out); *line; line += strcspn(line, "\n") + 1) {
        const char *data = line + (text_starts_with(line, "data: ") ? strlen("data: ") : 0);
        if (strchr("\n:", *line) || text_starts_with(line, "event: ") || text_starts_with(data, "[DONE]"))
            continue;
        json_t *value = json_loadb(data, strcspn(data, "\n"), JSON_ALLOW_NUL, NULL);
        REQUIRE(json_is_object(value));
        json_decref(value);
    }
}

static void write_answer(exchange *call, const dialect *speech) {
    json_t *result = json_loads(result_text, 0, NULL);
    const stream_format *stream = speech->stream;
    if (call->streams) {
        if (stream->open)
            stream->open(call);
        stream->keep_alive(call);
        stream->output(call, OUTPUT_TEXT, result);
        if (json_array_size(json_object_get(call->request, "tools")))
            stream->output(call, OUTPUT_CALL, json_array_get(json_object_get(result, "tool_calls"), 0));
        stream->close(call, result);
    } else {
        write_line(call, speech->answer(call, result));
    }
    json_decref(result);
}

static hearth_status take(exchange *call, const route *way, const part *parts) {
    TRY(guard_place(call, false, parts[2].text, parts[3].size ? parts[3].text : NULL));
    TRY(guard_key(call, parts[4].text, NULL));
    if (!way->speech)
        return HEARTH_OK;
    TRY(exchange_translate(call, way->speech, &(buffer){parts[1].text, parts[1].size, parts[1].size}));
    /* No body may choose the op, the model's file or a workspace. */
    REQUIRE(json_equal(json_object_get(call->request, "target"), call->options->target));
    REQUIRE(strstr("reply count describe", json_text_at(call->request, "op", "?")));
    REQUIRE(!json_object_get(call->request, "root") && !json_object_get(call->request, "owner"));
    if (!text_equals(json_text_at(call->request, "op", NULL), "describe"))
        TRY(request_check(call->request, &call->error));
    write_answer(call, way->speech);
    return HEARTH_OK;
}

static void run(const part *parts) {
    api_options options = {.host = "127.0.0.1",
                           .key = "key",
                           .allowed_origins = "https://editor.example, null",
                           .target = json_pack("{s:s}", "profile", "served"),
                           .generation = json_object()};
    const route *way = route_at(parts[0].text);
    exchange call;
    exchange_start(&call, &options, parts[0].text);
    if (take(&call, way, parts) != HEARTH_OK) {
        REQUIRE(call.error.message[0] && exchange_status(&call) / 100 == 4);
        write_line(&call, way->error_body(&call));
    }
    require_json_lines(&call.out);
    exchange_free(&call);
    json_decref(options.target);
    json_decref(options.generation);
}

const fuzz_target target_http = {"http", run};
