/* OpenVINO's C++ API for C, because its own C API has no variable state and no graph passes. No call throws. */
#pragma once

#include "hearth_engine.h"

#include <jansson.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shim_program shim_program;
typedef struct shim_request shim_request;

const char *shim_version(void);
/* Appends the names of the devices that are present. */
hearth_status shim_devices(json_t *names, hearth_error *error);
/* A property as text, which the caller frees; NULL if there is no such property. */
char *shim_device_property(const char *device, const char *name);
char *shim_program_property(const shim_program *program, const char *name);

/* An input that slicing the head adds to a paged model: the first position that gets logits. */
#define SHIM_FIRST_ROW "first_row"

typedef struct shim_build {
    const char *device;
    json_t *properties; /* an object of strings */
    bool paged;         /* the KV cache becomes inputs, in place of state */
    bool slices_head;   /* only the last positions pay for the output head */
} shim_build;

hearth_status shim_compile_decoder(const char *path, const shim_build *build, shim_program **program,
                                   hearth_error *error);
hearth_status shim_export(shim_program *program, const char *path, hearth_error *error);
hearth_status shim_import(const char *path, const shim_build *build, shim_program **program, hearth_error *error);
void shim_program_close(shim_program *program);

#define SHIM_MAX_RANK 6

typedef struct shim_tensor {
    size_t rank, shape[SHIM_MAX_RANK], element_size;
    int type; /* OpenVINO's own number */
    char *data;
} shim_tensor;

typedef struct shim_name {
    char text[64];
} shim_name;

/* These give a port's type and shape, with 0 for a length that varies. */
size_t shim_input_count(const shim_program *program);
hearth_status shim_input(const shim_program *program, size_t index, shim_name *name, shim_tensor *port,
                         hearth_error *error);
hearth_status shim_logits_port(const shim_program *program, shim_tensor *port, hearth_error *error);

hearth_status shim_request_open(shim_program *program, shim_request **request, hearth_error *error);
void shim_request_close(shim_request *request);
/* The request reads and writes the caller's memory in place. */
hearth_status shim_bind(shim_request *request, size_t input, const shim_tensor *tensor, hearth_error *error);
/* Here and below, data that a call gives lives until the next such call on the request. */
hearth_status shim_infer(shim_request *request, const float **logits, size_t *count, hearth_error *error);

size_t shim_state_count(const shim_request *request);
/* Copies all of a state out of the device, however little of it is wanted. */
hearth_status shim_state_get(shim_request *request, size_t index, shim_tensor *state, hearth_error *error);
/* Sets state->data to room for that shape, which shim_state_set then gives to the device. */
hearth_status shim_state_draft(shim_request *request, shim_tensor *state, hearth_error *error);
hearth_status shim_state_set(shim_request *request, size_t index, hearth_error *error);
hearth_status shim_state_reset(shim_request *request, hearth_error *error);

#ifdef __cplusplus
}
#endif
