#include "silicon/hardware.h"

json_t *system_json(char *text) {
    json_t *value = json_from_text(*text ? text : NULL);
    free(text);
    return value;
}
