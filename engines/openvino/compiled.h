/* The cache of compiled models. OpenVINO's own has no limit, writes in place and trusts what it reads. */
#pragma once

#include "ir.h"
#include "shim.h"

#define COMPILED_MODELS_KEPT 4

/* Imports the model if it was compiled this way before; else compiles it and keeps the result where it can. */
hearth_status compiled_open(const char *cache_folder, const ir_files *files, const shim_build *build,
                            shim_program **program, hearth_error *error);
/* The device's name and driver version, as text that the caller frees; NULL where it has none. */
char *device_description(const char *device);
char *device_driver(const char *device);
