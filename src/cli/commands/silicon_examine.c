#include "cli/command.h"
#include "silicon/certify/certify.h"
#include "silicon/child.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    (void)call;
    return child_serve(certify_examine, error);
}

const cli_command command_silicon_examine = {.name = "silicon " CERTIFY_CHILD_COMMAND,
                                             .usage = "",
                                             .summary = "Measure for bench or certify",
                                             .hidden = true,
                                             .run = run};
