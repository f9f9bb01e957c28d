#include "support/unit.h"

#include "base/file.h"
#include "base/path.h"
#include "silicon/memory.h"

#include <string.h>

static void put(const char *path, const char *text) {
    char *folder = path_parent(path);
    assert_ok(folder_make(folder, &test_error));
    assert_ok(file_replace(path, text, strlen(text), FILE_PRIVATE, &test_error));
    free(folder);
}

static const char meminfo[] = "MemTotal:        8000 kB\nMemFree:          100 kB\nMemAvailable:    6000 kB\n"
                              "SwapCached:         1 kB\nSwapTotal:       2000 kB\nSwapFree:        1500 kB\n";

static void what_is_not_reported_is_null(void **state) {
    (void)state;
    system_memory memory = system_memory_read("empty");
    json_t *both = json_pack("[o, o]", system_memory_json(&memory), system_swap_json(&memory));
    for (size_t i = 0; i < 2; i++) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (json_array_get(both, i), key, value)
            assert_true(json_is_null(value));
    }
    json_decref(both);
}

static void swap_and_zram_are_summed(void **state) {
    (void)state;
    put("zram/proc/meminfo", meminfo);
    put("zram/proc/vmstat", "nr_free_pages 3\npswpin 11\npswpout 22\n");
    put("zram/proc/pressure/memory", "some avg10=1.50 avg60=0.00 avg300=0.00 total=5\n");
    put("zram/sys/block/zram0/disksize", "4096\n");
    put("zram/sys/block/zram0/mm_stat", "    1000      200      300        0      300        0        0\n");
    put("zram/sys/block/zram1/disksize", "8192\n");
    put("zram/sys/block/zram1/mm_stat", "10 2 3 0 3 0 0\n");
    put("zram/sys/block/zram2/disksize", "0\n");
    system_memory memory = system_memory_read("zram");
    assert_int_equal(system_memory_usable(&memory), 6000 * KIB);
    assert_int_equal(memory.swap_used, 500 * KIB);
    assert_int_equal(memory.pages_swapped_out, 22);
    assert_int_equal(memory.zram_capacity, 12288);
    assert_int_equal(memory.zram_stored, 1010);
    assert_int_equal(memory.zram_used, 303);
    assert_true(memory.pressure == 1.5);
}

static void the_tightest_cgroup_counts_and_its_file_cache_is_free(void **state) {
    (void)state;
    put("v2/proc/meminfo", meminfo);
    put("v2/proc/self/cgroup", "0::/user.slice/app.scope\n");
    put("v2/sys/fs/cgroup/user.slice/app.scope/memory.max", "max\n");
    put("v2/sys/fs/cgroup/user.slice/app.scope/memory.high", "900000\n");
    put("v2/sys/fs/cgroup/user.slice/app.scope/memory.current", "1000\n");
    put("v2/sys/fs/cgroup/user.slice/memory.max", "1000000\n");
    put("v2/sys/fs/cgroup/user.slice/memory.current", "800000\n");
    put("v2/sys/fs/cgroup/user.slice/memory.stat", "anon 500000\ninactive_file 200000\nactive_file 100000\n");
    system_memory memory = system_memory_read("v2");
    assert_int_equal(memory.cgroup_limit, 900000);
    assert_int_equal(system_memory_usable(&memory), 500000);
}

static void a_container_sees_its_version_1_limit_at_the_top(void **state) {
    (void)state;
    put("v1/proc/meminfo", meminfo);
    put("v1/proc/self/cgroup", "5:cpu:/docker/abc\n4:memory:/docker/abc\n0::/\n");
    put("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(system_memory_read("v1").cgroup_limit, -1);
    put("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "700000\n");
    put("v1/sys/fs/cgroup/memory/memory.usage_in_bytes", "800000\n");
    assert_int_equal(system_memory_read("v1").cgroup_available, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_reported_is_null),
        cmocka_unit_test(swap_and_zram_are_summed),
        cmocka_unit_test(the_tightest_cgroup_counts_and_its_file_cache_is_free),
        cmocka_unit_test(a_container_sees_its_version_1_limit_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
