/* The choice of device and attention, on the device lists of machines that the tests do not run on. */
#include "openvino/routes.h"
#include "support/unit.h"

#define CORE_ULTRA "[\"CPU\", \"GPU\", \"NPU\"]"

static hearth_status plan(const char *devices, const char *wanted, const char *attention, const char *expected) {
    json_t *present = json_loads(devices, 0, NULL);
    route_list routes = {0};
    buffer listed = {0};
    hearth_status status = routes_plan(wanted, attention, present, &routes, &test_error);
    for (size_t i = 0; i < routes.count; i++)
        buffer_format(&listed, "%s%s%s", i ? " " : "", routes.items[i].device, routes.items[i].paged ? "/paged" : "");
    assert_string_equal(buffer_text(&listed), expected);
    buffer_free(&listed);
    free(routes.items);
    json_decref(present);
    return status;
}

static void auto_skips_a_device_that_cannot_run_the_path(void **state) {
    (void)state;
    assert_ok(plan(CORE_ULTRA, "AUTO", "auto", "GPU CPU/paged CPU"));
    assert_ok(plan(CORE_ULTRA, "auto", "paged", "CPU/paged"));
    assert_ok(plan(CORE_ULTRA, "auto", "stateful", "GPU CPU"));
}

static void a_named_device_is_never_replaced(void **state) {
    (void)state;
    assert_ok(plan(CORE_ULTRA, "npu", "auto", "NPU"));
    assert_ok(plan("[\"CPU\", \"GPU.0\", \"GPU.1\"]", "gpu", "auto", "GPU.0 GPU.1"));
    assert_ok(plan("[\"CPU\", \"GPU.1\", \"GPU.10\"]", "GPU.1", "auto", "GPU.1"));
    assert_fails(plan("[\"CPU\"]", "gpu", "auto", ""), HEARTH_NOT_FOUND, "driver");
    assert_fails(plan(CORE_ULTRA, "g", "auto", ""), HEARTH_NOT_FOUND, "auto, CPU, GPU, NPU");
}

static void an_impossible_request_is_refused(void **state) {
    (void)state;
    assert_fails(plan(CORE_ULTRA, "NPU", "paged", ""), HEARTH_UNSUPPORTED, "paged attention does not run on");
    assert_fails(plan(CORE_ULTRA, "GPU", "sparse", ""), HEARTH_UNSUPPORTED, "dense");
    assert_fails(plan(CORE_ULTRA, "auto", "flash", ""), HEARTH_INVALID, "flash");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_skips_a_device_that_cannot_run_the_path),
        cmocka_unit_test(a_named_device_is_never_replaced),
        cmocka_unit_test(an_impossible_request_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
