/* answer, file: a block that fails changes nothing, and one that changes no line changes no byte. */
#include "fuzz.h"

#include "workspace/edit/lines.h"
#include "workspace/edit/patch.h"

static void apply(const patch_block *block, part file) {
    buffer before = {file.text, file.size, file.size}, content = {0};
    buffer_append(&content, file.text, file.size);
    if (!SUCCEEDS(patch_apply(block, &content, &fuzz_error)) || buffer_equals(&block->search, &block->replace))
        REQUIRE(buffer_equals(&content, &before));
    else if (utf8_valid_size(file.text, file.size) == file.size)
        REQUIRE_UTF8(buffer_text(&content), content.size);
    buffer_free(&content);
}

static void run(const part *parts) {
    patch blocks;
    patch_has_begun_to_loop(&(buffer){parts[0].text, parts[0].size, parts[0].size});
    if (SUCCEEDS(patch_parse(parts[0].text, parts[0].size, &blocks, &fuzz_error))) {
        for (size_t i = 0; i < blocks.count; i++) {
            apply(&blocks.items[i], parts[1]);
            apply(&(patch_block){.search = blocks.items[i].search, .replace = blocks.items[i].search}, parts[1]);
        }
    }
    patch_free(&blocks);
}

const fuzz_target target_patch = {"patch", run};
