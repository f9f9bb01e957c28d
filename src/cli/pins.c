#include "cli/pins.h"

#include "workspace/workspace.h"

hearth_status cli_print_pins(const cli_call *call, const char *root, hearth_error *error) {
    string_list names = {0};
    TRY(workspace_pins(root, &names, error));
    if (call->json) {
        LIST_PUSH(&names, NULL);
        json_t *result = json_pack("{s:o}", "pins", json_from_texts((const char *const *)names.items));
        cli_print_json(result);
        json_decref(result);
    } else if (names.count == 0) {
        cli_note("Nothing is pinned.");
    } else {
        for (size_t i = 0; i < names.count; i++)
            cli_print("%s\n", names.items[i]);
    }
    string_list_free(&names);
    return HEARTH_OK;
}
