/* What src/base/os does in its own way on Windows. */
#include "base/file.h"
#include "base/local_socket.h"
#include "base/os.h"
#include "base/path.h"
#include "base/process.h"
#include "base/stream.h"
#include "support/unit.h"

#include <signal.h>

static void expect_text(char *got, const char *wanted) {
    assert_string_equal(got, wanted);
    free(got);
}

static void paths_keep_their_drives_and_shares(void **unused) {
    (void)unused;
    expect_text(path_parent("C:\\a\\b"), "C:\\a");
    expect_text(path_parent("C:/a"), "C:/");
    expect_text(path_parent("C:\\"), "C:\\");
    expect_text(path_parent("\\\\host\\share\\a"), "\\\\host\\share\\");
    expect_text(path_parent("//host/share"), "//host/share");
    assert_false(path_is_absolute("C:a"));
    char *resolved = NULL;
    assert_ok(path_resolve("c:\\windows\\..\\windows", &resolved, &test_error));
    expect_text(resolved, "C:/windows");
}

static void names_that_mean_something_else_are_not_plain(void **unused) {
    (void)unused;
    const char *odd[] = {".env.",   ".env ",  ".env::$DATA", "ENV~1",  "SECRET~1.JSO", "a\\b", "NUL",
                         "con.txt", "aux .c", "COM1",        "lpt².x", "C:a",          ""};
    const char *plain[] = {".env", "console.c", "com", "com10", "common.h", "a~", "~a", "a_long_name~1", "a b.c", "é"};
    for (size_t i = 0; i < COUNT_OF(odd); i++)
        assert_false(os_name_is_plain(odd[i]));
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_true(os_name_is_plain(plain[i]));
}

static void a_lock_has_one_holder(void **unused) {
    (void)unused;
    uv_file first = -1, second = -1;
    assert_ok(os_lock("lock", false, &first, &test_error));
    assert_fails(os_lock("lock", false, &second, &test_error), HEARTH_BUSY, "lock");
    file_close(first);
    assert_ok(os_lock("lock", true, &second, &test_error));
    file_close(second);
}

static void close_soon(void *handle) {
    uv_sleep(100);
    CloseHandle(handle);
}

static HANDLE hold(const wchar_t *path) {
    return CreateFileW(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
}

static void replacing_outwaits_a_scanner_or_leaves_the_old(void **unused) {
    (void)unused;
    assert_ok(file_replace("né", "one", 3, FILE_PRIVATE, &test_error));
    uv_thread_t scanner;
    uv_thread_create(&scanner, close_soon, hold(L"né"));
    assert_ok(file_replace("né", "two", 3, FILE_PRIVATE, &test_error));
    uv_thread_join(&scanner);
    HANDLE held = hold(L"né");
    assert_int_not_equal(file_replace("né", "six", 3, FILE_PRIVATE, &test_error), HEARTH_OK);
    CloseHandle(held);
    uv_file file = -1;
    uint64_t size = 0;
    assert_ok(file_open("né", &file, &size, &test_error));
    const void *mapped = os_map(file, size);
    assert_memory_equal(mapped, "two", 3);
    os_unmap(mapped, size);
    file_close(file);
}

static void a_silent_pipe_times_out_and_a_closed_one_ends(void **unused) {
    (void)unused;
    uv_file ends[2];
    char got[8];
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    assert_int_equal(stream_read(ends[0], got, sizeof got, 1), UV_EAGAIN);
    assert_int_equal(stream_write(ends[1], "a\r\n\x1A", 4), 0);
    file_close(ends[1]);
    assert_int_equal(stream_read(ends[0], got, sizeof got, 1000), 4);
    assert_int_equal(stream_read(ends[0], got, sizeof got, 1000), 0);
    file_close(ends[0]);
    assert_int_equal(uv_pipe(ends, 0, 0), 0);
    file_close(ends[0]);
    assert_int_equal(stream_write(ends[1], "a", 1), UV_EPIPE);
    file_close(ends[1]);
}

static void accept_and_close(uv_stream_t *listener, int status) {
    static uv_pipe_t peer;
    uv_os_fd_t handle = NULL;
    assert_int_equal(status, 0);
    uv_pipe_init(listener->loop, &peer, false);
    assert_int_equal(uv_accept(listener, (uv_stream_t *)&peer), 0);
    uv_fileno((uv_handle_t *)&peer, &handle);
    assert_true(local_socket_peer_is_own_user(handle));
    uv_close((uv_handle_t *)&peer, NULL);
    uv_close((uv_handle_t *)listener, NULL);
}

static void a_pipe_is_found_through_its_file(void **unused) {
    (void)unused;
    uv_pipe_t listener;
    buffer received = {0};
    uv_pipe_init(uv_default_loop(), &listener, false);
    assert_int_equal(local_socket_connect("socket"), UV_ENOENT);
    assert_int_equal(local_socket_listen("socket", &listener, accept_and_close), 0);
    uv_file socket = local_socket_connect("socket");
    assert_true(local_socket_peer_is_own_user(uv_get_osfhandle(socket)));
    assert_int_equal(local_socket_receive(socket, &received, 1), UV_ETIMEDOUT);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    assert_int_equal(local_socket_receive(socket, &received, -1), UV_EOF);
    file_close(socket);
    assert_int_equal(local_socket_connect("socket"), UV_ENOENT);
    buffer_free(&received);
}

static void a_crash_counts_as_a_signal(void **unused) {
    (void)unused;
    char *self = os_own_binary();
    process_result result;
    assert_ok(
        process_run(&(process_options){.arguments = (const char *[]){self, "crash", NULL}}, &result, &test_error));
    assert_int_equal(result.signal, SIGSEGV);
    assert_int_equal(os_signal_of_exit((DWORD)-1, 0), 0);
    free(self);
}

static void no_library_comes_from_the_current_folder(void **unused) {
    (void)unused;
    char *fake = installed_path("tests/fake_windows_ml.dll");
    assert_true(CopyFileA(fake, "planted.dll", FALSE));
    assert_true(FreeLibrary(LoadLibraryA("planted.dll")));
    os_fix_library_search();
    assert_null(LoadLibraryA("planted.dll"));
    free(fake);
}

int main(int count, char **words) {
    (void)words;
    if (count > 1)
        ExitProcess(STATUS_ACCESS_VIOLATION);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_keep_their_drives_and_shares),
        cmocka_unit_test(names_that_mean_something_else_are_not_plain),
        cmocka_unit_test(a_lock_has_one_holder),
        cmocka_unit_test(replacing_outwaits_a_scanner_or_leaves_the_old),
        cmocka_unit_test(a_silent_pipe_times_out_and_a_closed_one_ends),
        cmocka_unit_test(a_pipe_is_found_through_its_file),
        cmocka_unit_test(a_crash_counts_as_a_signal),
        cmocka_unit_test(no_library_comes_from_the_current_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
