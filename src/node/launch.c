#include "node/launch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/local_socket.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "node/wire.h"

#define START_PATIENCE_MS 2000
#define MAX_LOG_BYTES MIB

hearth_status launch_role(uv_loop_t *loop, uv_process_t *process, const char *role, uv_stdio_container_t *streams,
                          int stream_count, uv_exit_cb on_exit, hearth_error *error) {
    char *program = installed_program("bin/hearth");
    char *arguments[] = {program, "node", (char *)role, NULL};
    string_list environment = text_equals(role, "worker") ? process_environment_for_engine() : (string_list){0};
    uv_process_options_t options = {.file = program,
                                    .args = arguments,
                                    .env = environment.items,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio = streams,
                                    .stdio_count = stream_count,
                                    .exit_cb = on_exit};
    int result = uv_spawn(loop, process, &options);
    hearth_status status = result < 0 ? FAIL_SYSTEM(error, result, "cannot start %s", program) : HEARTH_OK;
    string_list_free(&environment);
    free(program);
    return status;
}

static uv_file open_log(const char *path) {
    int flags = UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_APPEND;
    uv_fs_t request;
    uv_file log = uv_fs_open(NULL, &request, path, flags | (file_stat(path).size > MAX_LOG_BYTES ? UV_FS_O_TRUNC : 0),
                             FILE_PRIVATE, NULL);
    uv_fs_req_cleanup(&request);
    return log;
}

static hearth_status failure_from_log(const char *path, hearth_error *error) {
    buffer log = {0};
    file_read(path, 2 * MAX_LOG_BYTES, &log, NULL);
    if (text_ends_with(buffer_text(&log), "\n"))
        buffer_resize(&log, log.size - 1);
    const char *newline = strrchr(buffer_text(&log), '\n');
    error_set(error, HEARTH_IO, 0, 0, "the node did not start; %s ends with: %s", path,
              newline ? newline + 1 : buffer_text(&log));
    buffer_free(&log);
    return HEARTH_IO;
}

static bool node_listens(void) {
    char *path = node_file("socket");
    uv_file socket = local_socket_connect(path);
    free(path);
    if (socket >= 0)
        file_close(socket);
    return socket >= 0;
}

typedef struct start_outcome {
    bool exited, failed;
} start_outcome;

static void note_exit(uv_process_t *process, int64_t exit_code, int signal) {
    (void)signal; /* a node that was killed is simply started again */
    *(start_outcome *)process->data = (start_outcome){.exited = true, .failed = exit_code != 0};
}

hearth_status launch_node(hearth_error *error) {
    uv_loop_t loop;
    int result = uv_loop_init(&loop);
    if (result < 0)
        return FAIL_SYSTEM(error, result, "cannot start the node");
    char *log_path = node_file("log");
    uv_file log = open_log(log_path);
    uv_stdio_container_t to_log = {.flags = log >= 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = log};
    uv_stdio_container_t streams[] = {{.flags = UV_IGNORE}, to_log, to_log};
    start_outcome outcome = {0};
    uv_process_t process = {.data = &outcome};
    hearth_status status = launch_role(&loop, &process, "daemon", streams, COUNT_OF(streams), note_exit, error);
    double deadline = clock_ms() + START_PATIENCE_MS;
    while (status == HEARTH_OK && !outcome.exited && !node_listens() && clock_ms() < deadline) {
        uv_sleep(1);
        uv_run(&loop, UV_RUN_NOWAIT);
    }
    if (outcome.failed)
        status = failure_from_log(log_path, error);
    uv_close((uv_handle_t *)&process, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    if (log >= 0)
        file_close(log);
    free(log_path);
    return status;
}

void detach_from_caller(void) {
    static const char *const path_variables[] = {"HEARTH_HOME", "HEARTH_ENGINES"};
    close_inherited_descriptors();
    for (size_t i = 0; i < COUNT_OF(path_variables); i++) {
        const char *value = getenv(path_variables[i]);
        char *absolute = NULL;
        if (value && !path_is_absolute(value) && path_resolve(value, &absolute, NULL) == HEARTH_OK)
            uv_os_setenv(path_variables[i], absolute);
        free(absolute);
    }
    uv_chdir("/");
}
