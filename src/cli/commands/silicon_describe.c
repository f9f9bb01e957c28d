#include "cli/command.h"
#include "silicon/child.h"
#include "silicon/probe.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    (void)call;
    return child_serve(probe_describe, error);
}

const cli_command command_silicon_describe = {.name = "silicon describe",
                                              .usage = "",
                                              .summary = "Describe one engine for the probe",
                                              .hidden = true,
                                              .run = run};
