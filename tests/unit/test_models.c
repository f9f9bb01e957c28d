/* How names resolve, and which catalog entries suit a machine. */
#include "base/file.h"
#include "base/path.h"
#include "base/settings.h"
#include "models/catalog.h"
#include "models/installed.h"
#include "support/unit.h"

static void install(const char *name, const char *format, const char *weights) {
    model_folder folder;
    json_t *record = json_pack("{s:i, s:s, s:s}", "version", RECORD_VERSION, "format", format, "weights", weights);
    assert_ok(model_folder_open(name, &folder, &test_error));
    assert_ok(folder_make(folder.files, &test_error));
    assert_ok(model_folder_install(&folder, record, &test_error));
    model_folder_close(&folder);
    json_decref(record);
}

static void expect_id(const char *wanted, const char *id) {
    model_artifact artifact;
    assert_ok(models_resolve(wanted, &artifact, &test_error));
    assert_string_equal(artifact.id, id);
    model_artifact_free(&artifact);
}

static void names_and_tags(void **state) {
    (void)state;
    model_artifact artifact;
    assert_fails(models_resolve(NULL, &artifact, &test_error), HEARTH_NOT_FOUND, "hearth model pull");
    install("mine", "onnx", "int4");
    install("mine", "gguf", "q4_k_m");
    install("mine", "gguf", "q8_0");
    install("mine", "openvino", "int4");
    expect_id(NULL, "mine:gguf:q8_0");
    expect_id("Mine:latest", "mine:gguf:q8_0");
    expect_id("mine:Q4_K_M", "mine:gguf:q4_k_m");
    expect_id("mine:onnx", "mine:onnx:int4");
    expect_id("mine:int4", "mine:openvino:int4");
    expect_id("mine:onnx:int4", "mine:onnx:int4");
    assert_fails(models_resolve("mine:q2_k", &artifact, &test_error), HEARTH_NOT_FOUND, "not installed");
    assert_fails(models_resolve("", &artifact, &test_error), HEARTH_NOT_FOUND, "no model");
}

static void the_catalog_orders_the_default(void **state) {
    (void)state;
    install("smollm2-135m-instruct", "gguf", "q4_0");
    install("smollm2-135m-instruct", "gguf", "q8_0");
    expect_id(NULL, "smollm2-135m-instruct:gguf:q8_0");
    install("smollm2-360m-instruct", "onnx", "int4");
    model_list matches;
    assert_ok(models_match(NULL, &matches, &test_error));
    assert_int_equal(matches.count, 1);
    assert_string_equal(matches.items[0].id, "smollm2-360m-instruct:onnx:int4");
    model_list_free(&matches);
}

static void files_and_the_setting(void **state) {
    (void)state;
    model_artifact artifact;
    char *path;
    assert_ok(file_replace("My v1.5:x.gguf", "abc", 3, FILE_PRIVATE, &test_error));
    assert_ok(path_resolve("My v1.5:x.gguf", &path, &test_error));
    assert_ok(models_resolve("My v1.5:x.gguf", &artifact, &test_error));
    assert_string_equal(artifact.name, "My v1.5:x");
    assert_int_equal(artifact.bytes, 3);
    model_artifact_free(&artifact);

    assert_ok(settings_set("model", json_string(path), &test_error));
    expect_id(NULL, path);
    expect_id("My v1.5:x", path);
    assert_ok(settings_set("model", json_string("My v1.5:x.gguf"), &test_error));
    assert_fails(models_resolve(NULL, &artifact, &test_error), HEARTH_INVALID, "absolute path");
    assert_ok(settings_set("model", NULL, &test_error));
    free(path);
}

static void expect_first_choice(const json_t *catalog, uint64_t memory, unsigned cores, const char *name) {
    size_t rank = 0;
    while (rank < json_array_size(catalog) && !catalog_suits(json_array_get(catalog, rank), memory, cores))
        rank++;
    assert_string_equal(json_text_at(json_array_get(catalog, rank), "name", ""), name);
}

static void the_first_choice_fits_the_machine(void **state) {
    (void)state;
    json_t *catalog;
    assert_ok(catalog_load(&catalog, &test_error));
    expect_first_choice(catalog, 64 * GIB, 16, "qwen2.5-coder-1.5b-instruct");
    expect_first_choice(catalog, 2 * GIB, 4, "smollm2-360m-instruct");
    expect_first_choice(catalog, GIB, 1, "smollm2-135m-instruct");
    json_decref(catalog);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_tags),
        cmocka_unit_test(the_catalog_orders_the_default),
        cmocka_unit_test(files_and_the_setting),
        cmocka_unit_test(the_first_choice_fits_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
