/* An engine whose driver prints something and then takes its process down. */
#include "hearth_engine.h"

#include <stdio.h>
#include <stdlib.h>

const hearth_engine *hearth_engine_entry(void) {
    puts("{\"driver\": \"starting\"}");
    fflush(stdout);
    abort();
}
