#include "models/catalog.h"

#include "base/path.h"

#include <strings.h>

hearth_status catalog_load(json_t **catalog, hearth_error *error) {
    char *path = installed_path("share/hearth/catalog.json");
    hearth_status status = json_read_file(path, MIB, catalog, error);
    free(path);
    return status;
}

size_t catalog_rank(const json_t *catalog, const char *name) {
    size_t rank = 0;
    while (rank < json_array_size(catalog) &&
           strcasecmp(json_text_at(json_array_get(catalog, rank), "name", ""), name) != 0)
        rank++;
    return rank;
}

bool catalog_suits(const json_t *entry, uint64_t memory_bytes, unsigned cores) {
    const json_t *needs = json_object_get(entry, "default_from");
    return needs && json_number_at(needs, "memory_gib", 0) * (double)GIB <= (double)memory_bytes &&
           json_integer_at(needs, "cores", 0) <= cores;
}
