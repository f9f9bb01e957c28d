#include "base/os.h"

#include <ctype.h>

const char os_path_separators[] = "/\\";

static size_t separator_at(const char *path) { return *path == '/' || *path == '\\'; }

/* C:\, \\server\share\, or a lone separator, which means the current drive. */
size_t os_path_root_size(const char *path) {
    if (isalpha((unsigned char)path[0]) && path[1] == ':')
        return separator_at(path + 2) ? 3 : 0;
    if (!separator_at(path) || !separator_at(path + 1))
        return separator_at(path);
    size_t size = 2;
    for (int part = 0; part < 2; part++) {
        size += strcspn(path + size, os_path_separators);
        size += separator_at(path + size);
    }
    return size;
}

static bool is_device(const char *name, size_t stem) {
    static const char *const devices[] = {"con", "prn", "aux", "nul", "conin$", "conout$"};
    static const char *const port_numbers[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "¹", "²", "³"};
    while (stem > 0 && name[stem - 1] == ' ')
        stem--;
    bool is_port = _strnicmp(name, "com", 3) == 0 || _strnicmp(name, "lpt", 3) == 0;
    const char *const *words = is_port ? port_numbers : devices;
    size_t start = is_port ? 3 : 0;
    for (size_t i = 0; i < (is_port ? COUNT_OF(port_numbers) : COUNT_OF(devices)); i++)
        if (start + strlen(words[i]) == stem && _strnicmp(name + start, words[i], stem - start) == 0)
            return true;
    return false;
}

/* ENV~1 opens .env. */
static bool may_be_short_alias(const char *name, size_t stem) {
    size_t digits = stem;
    while (digits > 0 && isdigit((unsigned char)name[digits - 1]))
        digits--;
    return stem <= 8 && digits > 0 && digits < stem && name[digits - 1] == '~';
}

/* Windows drops the dots and spaces that end a name, and takes what follows a colon for a stream of the file. */
bool os_name_is_plain(const char *name) {
    size_t stem = strcspn(name, ".");
    return *name && !strpbrk(name, "\\:*?\"<>|") && !strchr(". ", name[strlen(name) - 1]) && !is_device(name, stem) &&
           !may_be_short_alias(name, stem);
}

void *os_native_path(const char *path) {
    ssize_t count = uv_wtf8_length_as_utf16(path);
    wchar_t *native = xcalloc((size_t)MAX(count, 1), sizeof *native);
    if (count > 0)
        uv_wtf8_to_utf16(path, native, (size_t)count);
    for (wchar_t *at = native; (at = wcschr(at, L'/'));)
        *at = L'\\';
    return native;
}
