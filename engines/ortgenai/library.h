/* ONNX Runtime and its GenAI layer, loaded once from Microsoft's wheels, which hold no headers. */
#pragma once

#include "base/memory.h"

typedef struct OgaResult OgaResult;
typedef struct OgaConfig OgaConfig;
typedef struct OgaModel OgaModel;
typedef struct OgaGeneratorParams OgaGeneratorParams;
typedef struct OgaGenerator OgaGenerator;
typedef struct OgaTensor OgaTensor;

/* Result, name without "Oga", parameters. */
#define GENAI_FUNCTIONS(X)                                                                                             \
    X(const char *, ResultGetError, const OgaResult *)                                                                 \
    X(void, DestroyResult, OgaResult *)                                                                                \
    X(OgaResult *, CreateConfig, const char *, OgaConfig **)                                                           \
    X(OgaResult *, ConfigOverlay, OgaConfig *, const char *)                                                           \
    X(OgaResult *, ConfigClearProviders, OgaConfig *)                                                                  \
    X(OgaResult *, ConfigAppendProvider, OgaConfig *, const char *)                                                    \
    X(OgaResult *, ConfigSetProviderOption, OgaConfig *, const char *, const char *, const char *)                     \
    X(OgaResult *, ConfigSetDecoderProviderOptionsHardwareDeviceType, OgaConfig *, const char *, const char *)         \
    X(void, DestroyConfig, OgaConfig *)                                                                                \
    X(OgaResult *, CreateModelFromConfig, const OgaConfig *, OgaModel **)                                              \
    X(void, DestroyModel, OgaModel *)                                                                                  \
    X(OgaResult *, CreateGeneratorParams, const OgaModel *, OgaGeneratorParams **)                                     \
    X(void, DestroyGeneratorParams, OgaGeneratorParams *)                                                              \
    X(OgaResult *, CreateGenerator, const OgaModel *, const OgaGeneratorParams *, OgaGenerator **)                     \
    X(OgaResult *, Generator_AppendTokens, OgaGenerator *, const int32_t *, size_t)                                    \
    X(OgaResult *, Generator_GetLogits, OgaGenerator *, OgaTensor **)                                                  \
    X(OgaResult *, Generator_SetLogits, OgaGenerator *, OgaTensor *)                                                   \
    X(OgaResult *, Generator_GenerateNextToken, OgaGenerator *)                                                        \
    X(OgaResult *, Generator_RewindTo, OgaGenerator *, size_t)                                                         \
    X(size_t, Generator_TokenCount, const OgaGenerator *)                                                              \
    X(void, DestroyGenerator, OgaGenerator *)                                                                          \
    X(OgaResult *, TensorGetData, OgaTensor *, void **)                                                                \
    X(void, DestroyTensor, OgaTensor *)

typedef struct OrtStatus OrtStatus;
typedef struct OrtEnv OrtEnv;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;

/* The same, after the place in the OrtApi table, to which releases only ever add.
 * Plugins are registered here and not through GenAI, whose call throws a C++ exception on failure. */
#define RUNTIME_API_VERSION 22
#define RUNTIME_FUNCTIONS(X)                                                                                           \
    X(2, const char *, GetErrorMessage, const OrtStatus *)                                                             \
    X(3, OrtStatus *, CreateEnv, int, const char *, OrtEnv **)                                                         \
    X(6, OrtStatus *, DisableTelemetryEvents, const OrtEnv *)                                                          \
    X(93, void, ReleaseStatus, OrtStatus *)                                                                            \
    X(125, OrtStatus *, GetAvailableProviders, char ***, int *)                                                        \
    X(126, OrtStatus *, ReleaseAvailableProviders, char **, int)                                                       \
    X(297, const char *, GetKeyValue, const OrtKeyValuePairs *, const char *)                                          \
    X(301, OrtStatus *, RegisterExecutionProviderLibrary, OrtEnv *, const char *, const void *)                        \
    X(303, OrtStatus *, GetEpDevices, const OrtEnv *, const OrtEpDevice *const **, size_t *)                           \
    X(307, int, HardwareDevice_Type, const OrtHardwareDevice *)                                                        \
    X(309, const char *, HardwareDevice_Vendor, const OrtHardwareDevice *)                                             \
    X(310, uint32_t, HardwareDevice_DeviceId, const OrtHardwareDevice *)                                               \
    X(312, const char *, EpDevice_EpName, const OrtEpDevice *)                                                         \
    X(314, const OrtKeyValuePairs *, EpDevice_EpMetadata, const OrtEpDevice *)                                         \
    X(316, const OrtHardwareDevice *, EpDevice_Device, const OrtEpDevice *)

#define GENAI_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
#define RUNTIME_FIELD(place, result, name, ...) result (*name)(__VA_ARGS__);

/* Both are filled in once library_load has succeeded. */
extern struct genai_library {
    GENAI_FUNCTIONS(GENAI_FIELD)
    char *version;
} genai;
extern struct runtime_library {
    RUNTIME_FUNCTIONS(RUNTIME_FIELD)
    OrtEnv *env;
    const char *version;
} runtime;

hearth_status library_load(hearth_error *error);
/* The folder that pip put the wheels in. */
const char *library_root(void);
/* Appends the paths in `folder` whose names start with `prefix` and hold `part`. */
void library_find(const char *folder, const char *prefix, const char *part, string_list *paths);

/* Each releases the result, and turns a failure into "ONNX Runtime could not DOING: its reason". */
hearth_status genai_check(OgaResult *result, const char *doing, hearth_error *error);
hearth_status runtime_check(OrtStatus *result, const char *doing, hearth_error *error);

/* What the name of each of these libraries starts with. */
#ifdef _WIN32
#define LIBRARY_PREFIX ""
#else
#define LIBRARY_PREFIX "lib"
#endif
