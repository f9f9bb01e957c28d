#include "base/process.h"

#include "base/file.h"
#include "base/os.h"

#include <signal.h>
#include <uv.h>

/* How long to go on reading after the exit: a daemon that the program started may hold its pipes for ever. */
enum { DRAIN_MS = 500, STREAMS = 3 };

typedef struct running {
    const process_options *options;
    process_result *result;
    uv_loop_t loop;
    uv_process_t process;
    uv_pipe_t pipes[STREAMS];
    uv_timer_t timer;
    uv_signal_t forwarded[2];
    bool exited;
    char block[64 * 1024];
} running;

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void on_timer(uv_timer_t *timer) {
    running *run = timer->loop->data;
    if (run->exited) {
        uv_stop(&run->loop);
        return;
    }
    run->result->timed_out = true;
    uv_process_kill(&run->process, SIGKILL);
}

static void on_program_exit(uv_process_t *process, int64_t exit_code, int signal) {
    running *run = process->loop->data;
    run->exited = true;
    run->result->exit_code = (int)exit_code;
    run->result->signal = os_signal_of_exit(exit_code, signal);
    uv_timer_start(&run->timer, on_timer, DRAIN_MS, 0);
}

static void lend_block(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
    (void)suggested;
    running *run = handle->loop->data;
    *room = uv_buf_init(run->block, sizeof run->block);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room) {
    running *run = stream->loop->data;
    process_output_fn take =
        stream == (uv_stream_t *)&run->pipes[1] ? run->options->on_output : run->options->on_errors;
    if (size > 0 && !take(room->base, (size_t)size, run->options->context)) {
        run->result->stopped = true;
        if (!run->exited && !run->options->forwards_signals)
            uv_process_kill(&run->process, SIGKILL);
    }
    if (size < 0 || run->result->stopped)
        close_handle((uv_handle_t *)stream, NULL);
}

static void on_written(uv_write_t *request, int status) {
    (void)status;
    close_handle((uv_handle_t *)request->handle, NULL);
}

static void forward_signal(uv_signal_t *watcher, int number) {
    running *run = watcher->loop->data;
    if (!run->exited)
        uv_process_kill(&run->process, number);
}

static void forward_signals(running *run) {
    static const int numbers[COUNT_OF(run->forwarded)] = {SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(&run->loop, &run->forwarded[i]);
        uv_signal_start(&run->forwarded[i], forward_signal, numbers[i]);
        uv_unref((uv_handle_t *)&run->forwarded[i]);
    }
}

/* A true pipe: through libuv's own socket pairs, a script could not open /dev/stderr. */
static int open_pipe(running *run, int stream, uv_file *program_end) {
    uv_file ends[2];
    int result = uv_pipe(ends, 0, 0);
    if (result < 0)
        return result;
    *program_end = ends[stream != 0];
    uv_pipe_init(&run->loop, &run->pipes[stream], 0);
    return uv_pipe_open(&run->pipes[stream], ends[stream == 0]);
}

static int spawn_with(running *run, const uv_file *program_ends) {
    const process_options *options = run->options;
    uv_stdio_container_t streams[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        bool used = i || program_ends[i] >= 0 || options->inherits_input;
        streams[i] = (uv_stdio_container_t){.flags = used ? UV_INHERIT_FD : UV_IGNORE,
                                            .data.fd = program_ends[i] >= 0 ? program_ends[i] : i};
    }
    if (options->merges_errors)
        streams[2] = streams[1];
    uv_process_options_t spawn = {.exit_cb = on_program_exit,
                                  .file = options->arguments[0],
                                  .args = (char **)options->arguments,
                                  .env = (char **)options->environment,
                                  .cwd = options->folder,
                                  .flags = options->inherits_input ? 0 : UV_PROCESS_WINDOWS_HIDE,
                                  .stdio_count = STREAMS,
                                  .stdio = streams};
    return uv_spawn(&run->loop, &run->process, &spawn);
}

static int start(running *run, uv_write_t *write) {
    const process_options *options = run->options;
    const bool piped[STREAMS] = {options->input_size > 0, options->on_output != NULL,
                                 options->on_errors && !options->merges_errors};
    uv_file program_ends[STREAMS] = {-1, -1, -1};
    int result = 0;
    for (int i = 0; i < STREAMS && result == 0; i++)
        if (piped[i])
            result = open_pipe(run, i, &program_ends[i]);
    if (options->forwards_signals)
        forward_signals(run);
    if (result == 0)
        result = spawn_with(run, program_ends);
    for (int i = 0; i < STREAMS; i++)
        if (program_ends[i] >= 0)
            file_close(program_ends[i]);
    if (result < 0)
        return result;
    uv_buf_t input = uv_buf_init((char *)options->input, (unsigned)options->input_size);
    if (piped[0])
        uv_write(write, (uv_stream_t *)&run->pipes[0], &input, 1, on_written);
    for (int i = 1; i < STREAMS; i++)
        if (piped[i])
            uv_read_start((uv_stream_t *)&run->pipes[i], lend_block, on_read);
    uv_timer_init(&run->loop, &run->timer);
    uv_unref((uv_handle_t *)&run->timer);
    if (options->timeout_ms)
        uv_timer_start(&run->timer, on_timer, options->timeout_ms, 0);
    return 0;
}

hearth_status process_run(const process_options *options, process_result *result, hearth_error *error) {
    *result = (process_result){0};
    running *run = xcalloc(1, sizeof *run);
    run->options = options;
    run->result = result;
    uv_write_t write;
    int started = uv_loop_init(&run->loop);
    if (started == 0) {
        run->loop.data = run;
        started = start(run, &write);
        uv_run(&run->loop, UV_RUN_DEFAULT);
        uv_walk(&run->loop, close_handle, NULL);
        uv_run(&run->loop, UV_RUN_DEFAULT);
        uv_loop_close(&run->loop);
    }
    free(run);
    return started < 0 ? FAIL_SYSTEM(error, started, "cannot run %s", options->arguments[0]) : HEARTH_OK;
}

bool process_discard(const char *data, size_t size, void *context) {
    (void)data, (void)size, (void)context;
    return true;
}

bool process_collect(const char *data, size_t size, void *context) {
    buffer *out = context;
    buffer_append(out, data, size);
    return out->size <= 256 * MIB;
}

string_list process_environment_for_engine(void) {
    string_list environment = {0};
    uv_env_item_t *variables = NULL;
    int count = 0;
    uv_os_environ(&variables, &count);
    for (int i = 0; i < count; i++)
        LIST_PUSH(&environment, xformat("%s=%s", variables[i].name, variables[i].value));
    uv_os_free_environ(variables, count);
    /* Engines take their state from malloc, and faulting that in by small pages is a third of a model's load. */
    if (!getenv("GLIBC_TUNABLES"))
        LIST_PUSH(&environment, xstrdup("GLIBC_TUNABLES=glibc.malloc.hugetlb=1"));
    LIST_PUSH(&environment, NULL);
    return environment;
}
