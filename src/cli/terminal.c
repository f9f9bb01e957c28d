#include "cli/terminal.h"

#include "base/clock.h"
#include "base/stream.h"
#include "base/text.h"
#include "base/utf8.h"

#include <signal.h>

enum { REDRAW_MS = 80, LOGGED_PROGRESS_MS = 10000, USUAL_COLUMNS = 80 };

static volatile sig_atomic_t caught_signal;

static struct {
    bool redraws[STREAM_ERRORS + 1], colours[STREAM_ERRORS + 1], mid_line[STREAM_ERRORS + 1];
    bool progress_shown;
    double progress_at;
    int output_failure;
} screen;

static void on_signal(int number) {
    caught_signal = number;
    (void)signal(number, SIG_DFL);
}

void terminal_forget_interrupt(void) {
    caught_signal = 0;
    (void)signal(SIGINT, on_signal);
}

void terminal_start(void) {
    stream_prepare();
    terminal_forget_interrupt();
    (void)signal(SIGTERM, on_signal);
#ifdef SIGPIPE
    (void)signal(SIGPIPE, SIG_IGN);
#endif
    const char *no_colour = getenv("NO_COLOR");
    for (int stream = STREAM_OUTPUT; stream <= STREAM_ERRORS; stream++) {
        screen.redraws[stream] = stream_is_terminal(stream) && !text_equals(getenv("TERM"), "dumb");
        screen.colours[stream] = screen.redraws[stream] && !(no_colour && *no_colour);
    }
}

int terminal_signal(void) { return caught_signal; }

bool cli_interrupted(void) { return caught_signal || screen.output_failure; }

static void clear_progress(void) {
    static const char erase_line[] = "\r\033[K";
    if (screen.progress_shown)
        stream_write(STREAM_ERRORS, erase_line, sizeof erase_line - 1);
    screen.progress_shown = false;
}

int terminal_finish(void) {
    clear_progress();
    return screen.output_failure;
}

bool terminal_pass(int stream, const char *data, size_t size) {
    if (size == 0)
        return true;
    clear_progress();
    int result = stream_write(stream, data, size);
    if (stream == STREAM_OUTPUT && !screen.output_failure)
        screen.output_failure = result;
    screen.mid_line[stream] = data[size - 1] != '\n';
    return result == 0;
}

void terminal_show(int stream, style look, const char *text, size_t size) {
    static const char *const codes[] = {[STYLE_BOLD] = "1",   [STYLE_DIM] = "2",     [STYLE_RED] = "31",
                                        [STYLE_GREEN] = "32", [STYLE_YELLOW] = "33", [STYLE_CYAN] = "36"};
    bool coloured = look != STYLE_PLAIN && screen.colours[stream];
    bool ends_line = size > 0 && text[size - 1] == '\n';
    buffer out = {0};
    if (coloured)
        buffer_format(&out, "\033[%sm", codes[look]);
    utf8_append_printable(&out, text, size - ends_line);
    buffer_puts(&out, coloured ? "\033[0m" : "");
    buffer_puts(&out, ends_line ? "\n" : "");
    terminal_pass(stream, out.data, out.size);
    if (size)
        screen.mid_line[stream] = !ends_line;
    buffer_free(&out);
}

void terminal_end_line(int stream) {
    if (screen.mid_line[stream])
        terminal_pass(stream, "\n", 1);
}

#define FORMAT_INTO(out, format)                                                                                       \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        buffer_vformat(out, format, arguments);                                                                        \
        va_end(arguments);                                                                                             \
    } while (0)

static void show_and_free(int stream, style look, buffer *text) {
    terminal_show(stream, look, buffer_text(text), text->size);
    buffer_free(text);
}

void terminal_print(int stream, style look, const char *format, ...) {
    buffer text = {0};
    FORMAT_INTO(&text, format);
    show_and_free(stream, look, &text);
}

void cli_print(const char *format, ...) {
    buffer text = {0};
    FORMAT_INTO(&text, format);
    show_and_free(STREAM_OUTPUT, STYLE_PLAIN, &text);
}

void cli_note(const char *format, ...) {
    buffer text = {0};
    FORMAT_INTO(&text, format);
    buffer_putc(&text, '\n');
    terminal_end_line(STREAM_ERRORS);
    show_and_free(STREAM_ERRORS, STYLE_PLAIN, &text);
}

void terminal_prompt(const char *format, ...) {
    buffer text = {0};
    FORMAT_INTO(&text, format);
    show_and_free(STREAM_ERRORS, STYLE_BOLD, &text);
    screen.mid_line[STREAM_ERRORS] = false;
}

static void print_json(const json_t *value, size_t layout) {
    /* Jansson leaves the C1 controls as they are unless it escapes all that is not ASCII. */
    size_t escapes = stream_is_terminal(STREAM_OUTPUT) ? JSON_ENSURE_ASCII : 0;
    buffer text = {0};
    json_append_to(&text, value, layout | JSON_REAL_PRECISION(15) | escapes);
    buffer_putc(&text, '\n');
    terminal_pass(STREAM_OUTPUT, text.data, text.size);
    buffer_free(&text);
}

void cli_print_json(const json_t *value) { print_json(value, JSON_INDENT(2)); }

void terminal_print_json_line(const json_t *value) { print_json(value, JSON_COMPACT); }

/* A line that wraps could not be erased. */
static void draw_progress(const buffer *text) {
    unsigned columns = stream_columns(STREAM_ERRORS);
    buffer line = {0};
    utf8_append_printable(&line, buffer_text(text), strcspn(buffer_text(text), "\n"));
    size_t room = (columns ? columns : USUAL_COLUMNS) - 1;
    terminal_end_line(STREAM_ERRORS);
    char *drawn = xformat("\r%.*s\033[K", (int)utf8_whole_size(line.data, MIN(line.size, room)), buffer_text(&line));
    stream_write(STREAM_ERRORS, drawn, strlen(drawn));
    screen.progress_shown = true;
    free(drawn);
    buffer_free(&line);
}

static bool progress_is_due(void) {
    double waited = clock_ms() - screen.progress_at;
    if (!screen.redraws[STREAM_ERRORS])
        return screen.progress_at == 0 || waited >= LOGGED_PROGRESS_MS;
    bool would_erase_output = screen.redraws[STREAM_OUTPUT] && screen.mid_line[STREAM_OUTPUT];
    return !would_erase_output && (!screen.progress_shown || waited >= REDRAW_MS);
}

void cli_progress(const char *format, ...) {
    if (!progress_is_due())
        return;
    screen.progress_at = clock_ms();
    buffer text = {0};
    FORMAT_INTO(&text, format);
    if (screen.redraws[STREAM_ERRORS])
        draw_progress(&text);
    else
        cli_note("%s", buffer_text(&text));
    buffer_free(&text);
}
