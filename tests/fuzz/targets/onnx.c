/* genai_config.json, model.onnx: a folder that is accepted names no file outside itself. */
#include "fuzz.h"

#include "base/path.h"
#include "ortgenai/package.h"

static void run(const part *parts) {
    part_write(parts[0], PACKAGE_CONFIG);
    part_write(parts[1], "model.onnx");
    part_write((part){"12345678", 8}, "data");
    package files;
    if (SUCCEEDS(package_open(".", "f16", &files, &fuzz_error)) &&
        SUCCEEDS(package_check_harmless(&files, &fuzz_error))) {
        for (size_t i = 0; i < files.folder.files.count; i++) {
            char *path = NULL;
            REQUIRE(SUCCEEDS(path_resolve(files.folder.files.items[i], &path, &fuzz_error)));
            REQUIRE(text_starts_with(path, files.folder.path));
            free(path);
        }
    }
    package_close(&files);
}

const fuzz_target target_onnx = {"onnx", run};
