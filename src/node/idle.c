/* Work that makes the next request faster: replaying the last turn on the grid, and warming edited workspaces. */
#include "node/node.h"

/* A client that sends its next request at once would only cancel the work. */
#define IDLE_DELAY_MS 50

static void wake(uv_timer_t *timer) { ((node *)timer->data)->changed = true; }

static bool start_replay(node *self) {
    for (resident *worker = self->residents; worker; worker = worker->next) {
        if (worker->state == RESIDENT_READY && json_flag_at(worker->report, "replay", false)) {
            resident_run_task(worker, TASK_REPLAY, json_pack("{s:s}", "op", "replay"));
            return true;
        }
    }
    return false;
}

void idle_schedule(node *self, bool requests_wait) {
    bool busy = requests_wait;
    for (resident *worker = self->residents; worker; worker = worker->next) {
        if (requests_wait && worker->task >= TASK_REPLAY)
            resident_cancel(worker);
        busy |= worker->state == RESIDENT_BUSY;
    }
    if (busy)
        return;
    uint64_t now = uv_now(&self->loop);
    uint64_t due_at = self->used_at + IDLE_DELAY_MS;
    if (now >= due_at) {
        due_at = UINT64_MAX;
        if (start_replay(self) || watch_start_task(self, &due_at))
            return;
    }
    if (due_at != UINT64_MAX)
        uv_timer_start(&self->idle_timer, wake, due_at - now, 0);
}
