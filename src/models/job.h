/* One pull or build, once its order has been understood. */
#pragma once

#include "models/acquire.h"
#include "models/installed.h"

typedef struct model_job {
    const model_order *order;
    model_spec spec;           /* `name` is what it is installed under */
    const char *repository;    /* NULL for a local source */
    const char *revision;      /* of the repository */
    const char *source_folder; /* absolute; NULL for a repository */
    const char *licence;       /* the catalog's, else NULL */
} model_job;

hearth_status job_run(const model_job *job, model_artifact *artifact, hearth_error *error);
