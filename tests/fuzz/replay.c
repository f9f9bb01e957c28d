/* Without libFuzzer: runs each file that is named once. */
#include "fuzz.h"

#include <stdio.h>

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        buffer input = {0};
        fprintf(stderr, "%s\n", arguments[i]);
        REQUIRE(SUCCEEDS(file_read(arguments[i], GIB, &input, &fuzz_error)));
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.size);
        buffer_free(&input);
    }
    return 0;
}
