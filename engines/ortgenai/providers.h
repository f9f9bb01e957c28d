/* The execution providers that this installation has, as devices that a user can name. */
#pragma once

#include "base/json.h"

typedef struct provider_device {
    char name[64];     /* such as "cpu", "cuda" or "openvino:npu" */
    char provider[64]; /* as GenAI spells it */
    char description[128];
    char version[96];
    const char *device_class;
    bool is_plugin; /* then one provider may serve several classes */
} provider_device;

typedef LIST(provider_device) provider_devices;

/* `provider` is the plugin's name, or NULL to go by its file's. */
hearth_status providers_register(const char *library, const char *provider, hearth_error *error);
/* Registers those that the system keeps for all programs, and appends a sentence for each that it cannot. */
void providers_register_shared(json_t *problems);
/* Registers the plugins that are installed beside the runtime, and lists all devices, the CPU provider first.
 * `problems` gets a sentence for each plugin that did not load. */
hearth_status providers_list(provider_devices *devices, json_t *problems, hearth_error *error);
/* `wanted` is "auto", a device name, a provider or a class. `built_for` is the device that the model's folder names,
 * or NULL; "auto" means that one. An absent device is an error, never another device. */
hearth_status providers_choose(const char *wanted, const char *built_for, provider_device *device, hearth_error *error);
bool provider_is_cpu(const provider_device *device);
