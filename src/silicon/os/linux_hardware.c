#include "silicon/os/linux.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"
#include "base/text.h"

char *system_text(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    buffer text = {0};
    if (file_read(path, 16 * MIB, &text, NULL) != HEARTH_OK)
        buffer_free(&text);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\0')
            text.data[i] = '\n';
    while (text.size > 0 && strchr(" \t\r\n", text.data[text.size - 1]))
        buffer_resize(&text, text.size - 1);
    free(path);
    return buffer_take(&text);
}

char *system_field(const char *text, const char *label) {
    for (const char *line = text; *line; line += strspn(line, "\r\n")) {
        if (text_starts_with(line, label)) {
            const char *value = line + strlen(label);
            value += strspn(value, " \t");
            if (*value == '=' || *value == ':') {
                value += 1 + strspn(value + 1, " \t\"");
                return xmemdup(value, strcspn(value, "\"\r\n"));
            }
        }
        line += strcspn(line, "\r\n");
    }
    return xmemdup("", 0);
}

static json_t *lines_of(char *text) {
    json_t *lines = json_array();
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        json_array_append_new(lines, json_from_text(line));
    free(text);
    return lines;
}

json_t *hardware_read(const char *root) {
    char *release = system_text(root, "etc/os-release");
    char *arch = system_text(root, "proc/sys/kernel/arch");
    json_t *board = system_json(system_text(root, "sys/firmware/devicetree/base/model"));
    if (json_is_null(board))
        board = system_json(system_text(root, "sys/class/dmi/id/product_name"));
    json_t *devices = json_pack("[o]", hardware_cpu(root));
    hardware_add_accelerators(root, devices);
    json_t *hardware = json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "os", os_name, "arch", json_from_text(*arch ? arch : os_arch()),
        "distribution", system_json(system_field(release, "PRETTY_NAME")), "kernel",
        system_json(system_text(root, "proc/sys/kernel/osrelease")), "board", board, "compatible",
        lines_of(system_text(root, "sys/firmware/devicetree/base/compatible")), "devices", devices);
    free(arch);
    free(release);
    return hardware;
}
