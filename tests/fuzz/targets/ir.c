/* config.json, openvino_model.xml: an OpenVINO folder is described or refused. */
#include "fuzz.h"

#include "openvino/ir.h"

static void run(const part *parts) {
    part_write(parts[0], "config.json");
    part_write(parts[1], IR_GRAPH);
    part_write((part){"12345678", 8}, IR_WEIGHTS);
    ir_files files;
    if (SUCCEEDS(ir_open(".", "f16", &files, &fuzz_error)))
        REQUIRE(files.facts.trained_context > 0 && files.facts.weight_bytes == 8);
    folder_close(&files.folder);
}

const fuzz_target target_ir = {"ir", run};
