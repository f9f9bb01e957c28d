/* Which models stay in memory.
 *
 * A worker's claim is its estimate, or what it really holds if that is more. The system counts mapped weights and
 * untouched state as available, so claims are set against the capacity: what is available plus what workers hold. */
#include "base/text.h"
#include "node/node.h"
#include "silicon/memory.h"

#define MAX_RESIDENT_MODELS 8
#define DEFAULT_MODEL_IDLE_SECONDS 900

typedef struct claim {
    resident *worker;
    uint64_t bytes;
    int rank; /* the lowest goes first */
} claim;

typedef struct ledger {
    LIST(claim) claims;
    uint64_t claimed, capacity;
    const char *bound; /* what sets the capacity */
} ledger;

/* Of several workers with that model, under different options, the one that was used last. */
bool residency_is_always_warm(const resident *worker) {
    const resident *last = NULL;
    for (const resident *each = worker->node->residents; each; each = each->next)
        if (each->state != RESIDENT_STOPPING && route_same_file(each->route, worker->node->warm_route) &&
            (!last || each->used_at > last->used_at))
            last = each;
    return last == worker;
}

static bool is_at_work(const resident *worker) {
    return worker->state == RESIDENT_LOADING ||
           (worker->state == RESIDENT_BUSY && (worker->task == TASK_REQUEST || worker->task == TASK_FORGET));
}

/* Not one at idle work: an older request may be waiting for that to yield. */
static bool is_idle(const resident *worker) { return worker->state == RESIDENT_READY; }

static int eviction_rank(const resident *worker) {
    if (worker->state == RESIDENT_STOPPING)
        return 0;
    return residency_is_always_warm(worker) ? 3 : is_at_work(worker) ? 2 : 1;
}

static int compare_claims(const void *left, const void *right) {
    const claim *a = left;
    const claim *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    return (a->worker->used_at > b->worker->used_at) - (a->worker->used_at < b->worker->used_at);
}

static ledger read_ledger(node *self) {
    system_memory memory = system_memory_read("/");
    int64_t usable = system_memory_usable(&memory);
    ledger found = {.capacity = usable < 0 ? INT64_MAX : (uint64_t)usable,
                    .bound = usable == memory.available ? "is available without swapping"
                                                        : "is left under the cgroup's memory limit"};
    for (resident *worker = self->residents; worker; worker = worker->next) {
        int64_t held = worker->exited ? 0 : process_memory_read("/", worker->process.pid).anonymous;
        found.capacity += (uint64_t)MAX(held, 0);
        if (!worker->route)
            continue;
        int64_t estimate = json_integer_at(worker->route, "bytes", 0);
        claim added = {worker, (uint64_t)MAX(estimate, held), eviction_rank(worker)};
        LIST_PUSH(&found.claims, added);
        found.claimed += added.bytes;
    }
    uint64_t limit = (uint64_t)json_integer_at(self->settings, "memory_limit_mb", 0) * MIB;
    if (limit && limit <= found.capacity) {
        found.capacity = limit;
        found.bound = "is allowed by the memory_limit_mb setting";
    }
    if (found.claims.count)
        qsort(found.claims.items, found.claims.count, sizeof(claim), compare_claims);
    return found;
}

static bool fits(const ledger *memory, size_t evicted, uint64_t needed) {
    return memory->claimed + needed <= memory->capacity && memory->claims.count - evicted < MAX_RESIDENT_MODELS;
}

static void evict_until_it_fits(ledger *memory, uint64_t needed) {
    for (size_t i = 0; i < memory->claims.count && !fits(memory, i, needed); i++) {
        resident *worker = memory->claims.items[i].worker;
        memory->claimed -= memory->claims.items[i].bytes;
        worker->held = true;
        if (is_idle(worker))
            resident_stop(worker, "another model needed its memory");
    }
}

static bool same_at(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* No request will ask again for a file that was replaced, or for the options that a target used to mean. */
static void evict_outdated(node *self, const json_t *route) {
    for (resident *worker = self->residents; worker; worker = worker->next) {
        if (worker->state < RESIDENT_READY || is_at_work(worker) || !same_at(worker->route, route, "path"))
            continue;
        if (!route_same_file(worker->route, route))
            resident_stop(worker, "its file changed");
        else if (same_at(worker->route, route, "target"))
            resident_stop(worker, "its plan changed");
    }
}

room residency_make_room(node *self, const json_t *route, bool may_evict, hearth_error *error) {
    evict_outdated(self, route);
    ledger memory = read_ledger(self);
    uint64_t needed = (uint64_t)json_integer_at(route, "bytes", 0);
    uint64_t available = may_evict ? memory.capacity : memory.capacity - MIN(memory.claimed, memory.capacity);
    room found = fits(&memory, 0, needed) ? ROOM_FREE : may_evict && needed <= available ? ROOM_SOON : ROOM_NEVER;
    if (found == ROOM_SOON)
        evict_until_it_fits(&memory, needed);
    if (found == ROOM_NEVER)
        error_set(error, HEARTH_NO_MEMORY, needed, available,
                  "%s needs about %s, and only %s %s; choose a smaller model or --ctx, or free some memory",
                  json_text_at(route, "name", "the model"), size_text(needed).text, size_text(available).text,
                  memory.bound);
    free(memory.claims.items);
    return found;
}

void residency_evict_idle(node *self) {
    uint64_t patience_ms =
        1000 * (uint64_t)json_integer_at(self->settings, "model_idle_seconds", DEFAULT_MODEL_IDLE_SECONDS);
    for (resident *worker = self->residents; worker; worker = worker->next)
        if (worker->state >= RESIDENT_READY && !is_at_work(worker) && !residency_is_always_warm(worker) &&
            uv_now(&self->loop) - worker->used_at >= patience_ms)
            resident_stop(worker, "it was idle");
}
