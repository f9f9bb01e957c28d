/* The node's state, shared by the files that make it up. All of it belongs to one thread.
 *
 * A callback only records what happened and sets `changed`; node_schedule then decides everything in one pass,
 * before the loop next waits. The node never loads an engine, and parses no request, event or result of a model. */
#pragma once

#include "node/client.h"
#include "node/link.h"

/* How long a worker may take to obey a cancel, or to flush and exit, before it is killed. */
#define WORKER_PATIENCE_MS 120000

typedef struct node node;
typedef struct resident resident;

typedef enum job_state {
    JOB_ARRIVING,
    JOB_QUEUED, /* for a worker of its plan */
    JOB_RUNNING,
    JOB_FORGETTING, /* until every worker has dropped the owner */
    JOB_STOPPING,   /* until every worker has exited */
    JOB_ANSWERED,
} job_state;

/* One request. It lives as long as its connection. */
typedef struct job {
    struct job *next;
    node *node;
    node_link link;
    job_state state;
    json_t *header;
    char *target;   /* as canonical JSON */
    buffer request; /* the `run` line */
    json_t *route;  /* NULL until the target is planned */
    uint64_t changed_at;
    bool told_queued, told_loading, was_repeated;
} job;

typedef enum resident_state {
    RESIDENT_PLANNING,
    RESIDENT_SPARE, /* has planned, and holds no model */
    RESIDENT_LOADING,
    RESIDENT_READY,
    RESIDENT_BUSY,
    RESIDENT_STOPPING,
} resident_state;

/* What a busy worker does. */
typedef enum task_kind { TASK_REQUEST, TASK_FORGET, TASK_REPLAY, TASK_LIST_FOLDERS, TASK_WARM } task_kind;

/* A worker process, as the node sees it. */
struct resident {
    resident *next;
    node *node;
    uv_process_t process;
    node_link link;
    int open_handles;
    bool exited;
    int exit_code, exit_signal;

    resident_state state;
    char *target;  /* what it plans or loads */
    json_t *route; /* set from loading on */
    json_t *plan;  /* as it came out once loaded */
    json_t *report;
    task_kind task;
    job *job; /* NULL once its client has gone */
    bool began, cancelled;
    bool held;         /* it is to be evicted, so it takes no later request */
    json_t *to_forget; /* owners */
    const char *stop_reason;
    uint64_t used_at, deadline;
    double changed_ms, load_ms;
};

typedef enum node_phase { NODE_SERVING, NODE_HANDING_OVER, NODE_STOPPING } node_phase;

struct node {
    uv_loop_t loop;
    uv_pipe_t listener;
    uv_prepare_t before_wait;
    uv_timer_t ticker, idle_timer;
    int lock;
    uint64_t socket_inode;
    node_phase phase;
    bool foreground, changed;
    node_tick_fn tick;
    void *tick_context;
    json_t *build;
    uint64_t started_at, used_at;

    job *jobs; /* oldest first */
    resident *residents;
    struct watch *watches;
    json_t *routes;
    json_t *settings, *settings_stamp;
    json_t *unloaded; /* the last few models, for status */
    json_t *totals;   /* their counters, and those of all before them */

    /* The always-warm model. */
    char *warm_target;
    json_t *warm_route, *warm_failure;
    uint64_t warm_retry_at;
};

/* server.c */
void node_end(node *self, node_phase phase);
/* Reads the settings again if their file has changed. */
void node_refresh_settings(node *self);

/* job.c */
void job_accept(node *self);
/* Each of these ends the job. */
void job_answer(job *self, const char *kind, json_t *owned_object);
void job_fail(job *self, const hearth_error *error);
void job_relay_last(job *self, wire_message message);
size_t jobs_in_state(const node *self, job_state state);

/* route.c: a route is a target's plan, as {"name", "path", "options", "bytes", "plan"} and stamps of its files. */
/* NULL if the target was never planned, or a file that decides its plan has changed. Borrowed. */
json_t *route_find(node *self, const char *target);
json_t *route_add(node *self, const char *target, json_t *planned);
bool route_same_file(const json_t *a, const json_t *b);
bool route_same_worker(const json_t *a, const json_t *b);
/* A string that changes whenever one of the files does. */
json_t *files_stamp(const char *const *paths, size_t count);

/* resident.c */
resident *resident_start(node *self, hearth_error *error);
void resident_plan(resident *self, const char *target);
void resident_load(resident *self, const char *target, json_t *route);
void resident_run(resident *self, job *request);
void resident_run_task(resident *self, task_kind task, json_t *owned_request);
void resident_cancel(resident *self);
/* It flushes its state and exits. */
void resident_stop(resident *self, const char *reason);
void resident_kill(resident *self, const char *reason);
bool resident_serves_request(const resident *self);

/* schedule.c */
void node_schedule(node *self);
/* What a worker's planning or loading came to. */
void schedule_planned(node *self, const char *target, json_t *route);
void schedule_failed(node *self, const char *target, const hearth_error *error);

/* residency.c */
typedef enum room { ROOM_FREE, ROOM_SOON, ROOM_NEVER } room;
/* Evicts what must go before the route's model may load, unless `may_evict` is false. */
room residency_make_room(node *self, const json_t *route, bool may_evict, hearth_error *error);
bool residency_is_always_warm(const resident *worker);
void residency_evict_idle(node *self);

/* idle.c */
/* Starts idle work when no request needs the machine, and cancels it when one does. */
void idle_schedule(node *self, bool requests_wait);

/* watch.c */
/* The worker has answered for this workspace, and keeps it warm from now on. */
void watch_add(node *self, resident *worker, const char *root);
/* Gives a due workspace's task to its worker. Else lowers `due_at` to when one will be due. */
bool watch_start_task(node *self, uint64_t *due_at);
/* `result` is NULL after a failure. */
void watch_task_ended(node *self, const resident *worker, const json_t *result);
void watch_drop(node *self, const resident *worker);
json_t *watches_json(const node *self);

/* status.c */
json_t *status_json(const node *self);
void status_record_unload(node *self, const resident *worker);
