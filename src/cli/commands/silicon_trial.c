#include "cli/command.h"
#include "silicon/child.h"
#include "silicon/trial.h"

static hearth_status run(cli_call *call, hearth_error *error) {
    (void)call;
    return child_serve(trial_run, error);
}

const cli_command command_silicon_trial = {
    .name = "silicon trial", .usage = "", .summary = "Try one route for the planner", .hidden = true, .run = run};
