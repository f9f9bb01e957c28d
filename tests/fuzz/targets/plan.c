/* model.gguf, a profile, settings.json: the planner gives a plan that can be shown, or a reason. */
#include "fuzz.h"

#include "base/path.h"
#include "silicon/plan.h"

static void write_at_home(part given, home_kind kind, const char *name) {
    char *path = home_path(kind, name);
    part_write(given, path);
    free(path);
}

static void plan_for(json_t *target) {
    model_plan plan;
    if (SUCCEEDS(plan_make(target, &plan, &fuzz_error))) {
        json_t *shown = plan_json(&plan, NULL);
        REQUIRE(json_integer_at(shown, "context", 0) > 0 && json_integer_at(shown, "threads", 0) > 0);
        REQUIRE(json_integer_at(shown, "memory_bytes", 0) > 0);
        json_decref(shown);
        plan_free(&plan);
    }
    json_decref(target);
}

static void run(const part *parts) {
    part_write(parts[0], "model.gguf");
    write_at_home(parts[1], HOME_DATA, "profiles/mine.json");
    write_at_home(parts[2], HOME_CONFIG, "settings.json");
    plan_for(json_pack("{s:s}", "model", "./model.gguf"));
    plan_for(json_pack("{s:s, s:s}", "model", "./model.gguf", "profile", "mine"));
}

const fuzz_target target_plan = {"plan", run};
