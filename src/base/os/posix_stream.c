#include "base/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

void stream_prepare(void) {
    for (int stream = STREAM_INPUT; stream <= STREAM_ERRORS; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

int stream_write(uv_file stream, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(stream, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return uv_translate_sys_error(errno);
    }
    return 0;
}

int64_t stream_read(uv_file stream, void *data, size_t size, int timeout_ms) {
    int ready = poll(&(struct pollfd){.fd = stream, .events = POLLIN}, 1, timeout_ms);
    if (ready == 0)
        return UV_EAGAIN;
    ssize_t got = ready < 0 ? -1 : read(stream, data, size);
    if (got >= 0)
        return got;
    return errno == EINTR ? UV_EAGAIN : uv_translate_sys_error(errno);
}

uv_file stream_open_terminal(void) { return open("/dev/tty", O_RDONLY | O_CLOEXEC); }

void stream_discard_typed(uv_file terminal) { tcflush(terminal, TCIFLUSH); }

bool stream_is_same(uv_file a, uv_file b) {
    struct stat first;
    struct stat second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

unsigned stream_columns(uv_file stream) {
    struct winsize window;
    return ioctl(stream, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}
