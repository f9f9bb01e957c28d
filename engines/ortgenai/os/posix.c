#include "../providers.h"

void providers_register_shared(json_t *problems) { (void)problems; }
