#include "base/stream.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/os/windows.h"
#include "base/utf8.h"

#include <fcntl.h>
#include <io.h>

enum { CONSOLE_BLOCK = 8192, END_OF_INPUT = 0x1A, CANCEL_REPEAT_MS = 10 };

void stream_prepare(void) {
    uv_file null = _open("NUL", _O_RDWR | _O_BINARY | _O_NOINHERIT);
    for (uv_file stream = STREAM_INPUT; stream <= STREAM_ERRORS; stream++) {
        HANDLE handle = uv_get_osfhandle(stream);
        DWORD mode = 0;
        if (stream != null && GetFileType(handle) == FILE_TYPE_UNKNOWN)
            _dup2(null, stream);
        else if (stream != STREAM_INPUT && GetConsoleMode(handle, &mode))
            SetConsoleMode(handle, mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    if (null > STREAM_ERRORS)
        _close(null);
    /* Or a daemon would hold this program's pipes open. A child that is given a stream gets a copy of it. */
    uv_disable_stdio_inheritance();
}

/* A console takes UTF-16, so a character that comes in two writes waits for its end. */
static int write_console(uv_file stream, const char *data, size_t size) {
    static buffer unfinished[2];
    buffer *text = &unfinished[stream == STREAM_ERRORS];
    for (size_t done = 0; done < size; done += CONSOLE_BLOCK) {
        wchar_t units[CONSOLE_BLOCK + 4];
        buffer_append(text, data + done, MIN(size - done, CONSOLE_BLOCK));
        size_t whole = utf8_whole_size(text->data, text->size);
        DWORD count = (DWORD)MultiByteToWideChar(CP_UTF8, 0, text->data, (int)whole, units, COUNT_OF(units));
        buffer_drop_front(text, whole);
        if (!WriteConsoleW(uv_get_osfhandle(stream), units, count, &count, NULL))
            return windows_last_error();
    }
    return 0;
}

int stream_write(uv_file stream, const void *data, size_t size) {
    if (stream_is_terminal(stream))
        return write_console(stream, data, size);
    int result = file_write_all(stream, data, size);
    /* How libuv names the two ways in which Windows says that the reader has gone. */
    return result == UV_EOF || result == UV_EAGAIN ? UV_EPIPE : result;
}

/* Other events, such as a released key or a new window size, would leave a read waiting. */
static bool await_typing(HANDLE console, int timeout_ms) {
    double deadline = clock_ms() + timeout_ms;
    for (;;) {
        INPUT_RECORD next;
        DWORD count = 0;
        if (WaitForSingleObject(console, (DWORD)MAX(deadline - clock_ms(), 0)) == WAIT_TIMEOUT)
            return false;
        if (!PeekConsoleInputW(console, &next, 1, &count) ||
            (count && next.EventType == KEY_EVENT && next.Event.KeyEvent.bKeyDown))
            return true;
        if (count)
            ReadConsoleInputW(console, &next, 1, &count);
    }
}

/* Once a key is down this waits for the line's end. Ctrl-C ends it with nothing, and Ctrl-Z starts the last line. */
static int64_t read_console(HANDLE console, char *data, size_t size, int timeout_ms) {
    wchar_t units[CONSOLE_BLOCK];
    DWORD count = 0;
    if (timeout_ms >= 0 && !await_typing(console, timeout_ms))
        return UV_EAGAIN;
    if (!ReadConsoleW(console, units, (DWORD)MIN(size / 3, COUNT_OF(units)), &count, NULL))
        return GetLastError() == ERROR_OPERATION_ABORTED ? UV_EAGAIN : windows_last_error();
    if (count == 0)
        return UV_EAGAIN;
    if (units[0] == END_OF_INPUT)
        return 0;
    if (count >= 2 && units[count - 2] == L'\r')
        units[--count - 1] = L'\n';
    return WideCharToMultiByte(CP_UTF8, 0, units, (int)count, data, (int)size, NULL, NULL);
}

static void CALLBACK cancel_read(void *pipe, BOOLEAN fired) {
    (void)fired;
    CancelIoEx(pipe, NULL);
}

/* A pipe that was inherited cannot be waited for, so a timer ends the read. It repeats, as it may fire first. */
int64_t stream_read(uv_file stream, void *data, size_t size, int timeout_ms) {
    HANDLE handle = uv_get_osfhandle(stream);
    if (stream_is_terminal(stream))
        return read_console(handle, data, size, timeout_ms);
    HANDLE timer = NULL;
    if (timeout_ms >= 0 && GetFileType(handle) == FILE_TYPE_PIPE)
        CreateTimerQueueTimer(&timer, NULL, cancel_read, handle, (DWORD)timeout_ms, CANCEL_REPEAT_MS, 0);
    DWORD got = 0;
    bool is_read = ReadFile(handle, data, (DWORD)MIN(size, GIB), &got, NULL);
    DWORD reason = GetLastError();
    if (timer)
        (void)DeleteTimerQueueTimer(NULL, timer, INVALID_HANDLE_VALUE);
    /* An empty write to a pipe is read as nothing, and is not its end. */
    if (is_read)
        return got == 0 && PeekNamedPipe(handle, NULL, 0, NULL, NULL, NULL) ? UV_EAGAIN : (int64_t)got;
    if (reason == ERROR_BROKEN_PIPE || reason == ERROR_HANDLE_EOF)
        return 0;
    return reason == ERROR_OPERATION_ABORTED ? UV_EAGAIN : uv_translate_sys_error((int)reason);
}

uv_file stream_open_terminal(void) { return _open("CONIN$", _O_RDWR | _O_BINARY | _O_NOINHERIT); }

void stream_discard_typed(uv_file terminal) { FlushConsoleInputBuffer(uv_get_osfhandle(terminal)); }

/* A process has one console. */
bool stream_is_same(uv_file a, uv_file b) {
    return (stream_is_terminal(a) && stream_is_terminal(b)) ||
           CompareObjectHandles(uv_get_osfhandle(a), uv_get_osfhandle(b));
}

unsigned stream_columns(uv_file stream) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(uv_get_osfhandle(stream), &screen))
        return 0;
    return (unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1);
}
