/* What a repository on the hub holds at one commit. Nothing that the hub says is trusted. */
#pragma once

#include "models/acquire.h"

typedef struct hub_file {
    char *path;
    char *hash; /* SHA-256 of the content if `is_large`, else git's blob id */
    bool is_large;
    uint64_t size;
} hub_file;

typedef struct hub_listing {
    char *repository, *commit;
    char *licence; /* NULL when the hub states none */
    LIST(hub_file) files;
} hub_listing;

/* Points into a listing. */
typedef LIST(const hub_file *) hub_choice;

/* Whether the text has the form OWNER/REPOSITORY. */
bool hub_is_repository(const char *text);
/* `revision` is a branch, tag or commit. Free the listing after a failure too. */
hearth_status hub_list(const char *repository, const char *revision, const model_observer *observer,
                       hub_listing *listing, hearth_error *error);
void hub_listing_free(hub_listing *listing);
/* Refuses a file whose path could leave its folder, or that has no hash to check it by. */
hearth_status hub_check_file(const hub_listing *listing, const hub_file *file, hearth_error *error);
NEVER_NULL char *hub_file_address(const hub_listing *listing, const hub_file *file);
