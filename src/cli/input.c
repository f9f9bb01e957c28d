#include "cli/input.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/stream.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/terminal.h"
#include "workspace/source.h"

enum { BLOCK_SIZE = 64 * 1024, TICK_MS = 100, PASTE_GAP_MS = 15, SAY_WAITING_MS = 1000, GIVE_UP_MS = 30000 };
enum { TERMINAL_LINE_LIMIT = 4095 };

/* Appends what comes within `wait_ms`, which may be nothing. */
static hearth_status read_some(uv_file stream, int wait_ms, buffer *out, bool *ended, hearth_error *error) {
    int64_t got = stream_read(stream, buffer_reserve(out, BLOCK_SIZE), BLOCK_SIZE, wait_ms);
    buffer_resize(out, out->size + (size_t)MAX(got, 0));
    *ended = got == 0;
    if (cli_interrupted())
        return FAIL(error, HEARTH_CANCELLED, "interrupted");
    if (got < 0 && got != UV_EAGAIN)
        return FAIL_SYSTEM(error, (int)got, "cannot read standard input");
    if (out->size > INPUT_LIMIT)
        return FAIL_COUNTS(error, HEARTH_TOO_LARGE, out->size, INPUT_LIMIT,
                           "the input is larger than the limit of %s; pipe a part of it, as with tail",
                           size_text(INPUT_LIMIT).text);
    return HEARTH_OK;
}

/* A script or an editor may leave standard input open and never write to it, so silence has a limit unless `patient`.
 */
static hearth_status read_piped(bool patient, buffer *log, hearth_error *error) {
    double start = clock_ms();
    bool said_waiting = false;
    for (bool ended = false; !ended;) {
        TRY(read_some(STREAM_INPUT, TICK_MS, log, &ended, error));
        double waited = clock_ms() - start;
        if (!ended && !said_waiting && waited > SAY_WAITING_MS) {
            cli_note("Waiting for piped input to end%s.", patient || log->size ? "" : " (--no-log does without)");
            said_waiting = true;
        }
        if (!patient && log->size == 0 && waited > GIVE_UP_MS) {
            cli_note("Nothing came in %d s, so going on without piped input (--log - waits).", GIVE_UP_MS / 1000);
            break;
        }
    }
    return HEARTH_OK;
}

static hearth_status read_log(const char *file, buffer *log, hearth_error *error) {
    if (text_equals(file, "-"))
        return read_piped(true, log, error);
    if (file)
        return file_read(file, INPUT_LIMIT, log, error);
    return stream_is_terminal(STREAM_INPUT) ? HEARTH_OK : read_piped(false, log, error);
}

static hearth_status set_log(json_t *request, const buffer *log, const char *name, hearth_error *error) {
    source decoded = {0};
    bool has_nul = memchr(log->data, '\0', log->size);
    bool is_text = !has_nul || source_from_bytes(log->data, log->size, true, &decoded) == EXCLUDED_NOT;
    const buffer *text = has_nul ? &decoded.text : log;
    json_object_set_new(request, "log", json_from_bytes(buffer_text(text), text->size));
    source_free(&decoded);
    return is_text ? HEARTH_OK
                   : FAIL(error, HEARTH_INVALID, "%s is not text: it holds NUL bytes (tr -d '\\0' drops them)", name);
}

hearth_status input_add_log(const cli_call *call, json_t *request, hearth_error *error) {
    const char *file = json_text_at(call->options, "log", NULL);
    if (json_flag_at(call->options, "no-log", false)) {
        json_object_set_new(request, "use_last_run", json_false());
        return file ? FAIL(error, HEARTH_INVALID, "give --log or --no-log, not both") : HEARTH_OK;
    }
    buffer log = {0};
    hearth_status status = read_log(file, &log, error);
    if (status == HEARTH_OK && log.size)
        status = set_log(request, &log, file && !text_equals(file, "-") ? file : "the piped input", error);
    buffer_free(&log);
    return status;
}

/* Reads until `pending` holds a line end or the stream is over. *size is the line's length, with its end. */
static hearth_status await_line(uv_file stream, buffer *pending, size_t *size, hearth_error *error) {
    bool ended = false;
    for (size_t searched = 0;;) {
        const char *end = memchr(buffer_text(pending) + searched, '\n', pending->size - searched);
        *size = end ? (size_t)(end - buffer_text(pending)) + 1 : pending->size;
        if (end || ended)
            return HEARTH_OK;
        searched = pending->size;
        TRY(read_some(stream, TICK_MS, pending, &ended, error));
    }
}

static hearth_status await_pasted_lines(buffer *pending, hearth_error *error) {
    bool ended = false;
    for (size_t before = 0; before < pending->size && !ended;) {
        before = pending->size;
        TRY(read_some(STREAM_INPUT, PASTE_GAP_MS, pending, &ended, error));
    }
    for (const char *line = buffer_text(pending); *line; line += strspn(line, "\n")) {
        size_t size = strcspn(line, "\n");
        if (size >= TERMINAL_LINE_LIMIT)
            cli_note("The terminal cut a line at %d bytes; pipe longer ones in.", TERMINAL_LINE_LIMIT);
        line += size;
    }
    return HEARTH_OK;
}

hearth_status input_read_message(buffer *pending, buffer *message, bool *ended, hearth_error *error) {
    size_t size = 0;
    TRY(await_line(STREAM_INPUT, pending, &size, error));
    if (stream_is_terminal(STREAM_INPUT)) {
        TRY(await_pasted_lines(pending, error));
        size = pending->size;
    }
    *ended = size == 0;
    const char *text = buffer_text(pending);
    if (memchr(text, '\0', size))
        return FAIL(error, HEARTH_INVALID, "the input holds NUL bytes; messages must be text in UTF-8");
    size_t start = utf8_bom_size(text, size);
    size_t end = size;
    while (end > start && strchr("\r\n \t", text[end - 1]))
        end--;
    utf8_append_valid(message, text + start, end - start);
    buffer_drop_front(pending, size);
    return HEARTH_OK;
}

hearth_status input_confirm(const char *question, bool *agreed, hearth_error *error) {
    bool on_input = stream_is_terminal(STREAM_INPUT);
    uv_file terminal = on_input ? STREAM_INPUT : stream_is_terminal(STREAM_ERRORS) ? stream_open_terminal() : -1;
    if (terminal < 0)
        return FAIL(error, HEARTH_UNSUPPORTED, "there is no terminal to ask on");
    /* Keys pressed while the model worked are no answer to a question that was not yet asked. */
    stream_discard_typed(terminal);
    terminal_prompt("%s [y/N] ", question);
    buffer line = {0};
    size_t size = 0;
    hearth_status status = await_line(terminal, &line, &size, error);
    buffer_resize(&line, strcspn(buffer_text(&line), "\r\n"));
    *agreed = status == HEARTH_OK && (strcasecmp(line.data, "y") == 0 || strcasecmp(line.data, "yes") == 0);
    if (size == 0)
        cli_note("%s", "");
    buffer_free(&line);
    if (!on_input)
        file_close(terminal);
    return status;
}
