/* Getting models and removing them. Only this reaches the network. */
#pragma once

#include "models/models.h"

typedef struct model_observer {
    void (*note)(const char *format, ...) PRINTF_LIKE(1);
    void (*progress)(const char *format, ...) PRINTF_LIKE(1); /* called often; each call replaces the one before */
    bool (*interrupted)(void);
} model_observer;

/* NULL picks the default. */
typedef struct model_order {
    const char *source; /* a catalog name or OWNER/REPOSITORY, with :FORMAT and :WEIGHTS if wanted; or a folder */
    const char *format, *weights, *revision;
    const char *name;   /* to install it under */
    const char *folder; /* the repository's folder that holds a prebuilt model */
    bool builds;        /* convert from safetensors, even where a prebuilt model is on offer */
    bool keeps_source;  /* leave the downloaded safetensors, for another build */
    const model_observer *observer;
} model_order;

/* Installs what is ordered, unless it is installed. Without a source it gives the default model if there is one,
 * else the catalog's best that suits this machine and that the hub gives. A broken download resumes next time. */
hearth_status models_acquire(const model_order *order, model_artifact *artifact, hearth_error *error);

/* Removes the installed artifacts that a name means; a bare name takes its unfinished downloads too. Never a path. */
hearth_status models_remove(const char *wanted, model_list *removed, hearth_error *error);
