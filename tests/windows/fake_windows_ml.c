/* Wine has no Windows ML. This catalog has only faults: a provider that is not installed, and one that is broken. */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define EXPORT __declspec(dllexport) HRESULT

enum { READY, NOT_READY, NOT_PRESENT };

typedef struct provider {
    const char *name;
    int state;
} provider;

static provider providers[] = {{"QNNExecutionProvider", NOT_PRESENT}, {"VitisAIExecutionProvider", NOT_READY}};
static const char library[] = "C:\\gon\xC3\xA9\\vitis.dll";

EXPORT WinMLEpCatalogCreate(void **catalog) {
    *catalog = providers;
    return S_OK;
}

EXPORT WinMLEpCatalogEnumProviders(provider *catalog, BOOL (*take)(provider *, provider *, void *), void *context) {
    for (size_t i = 0; i < ARRAYSIZE(providers); i++)
        take(&catalog[i], &catalog[i], context);
    return S_OK;
}

EXPORT WinMLEpGetReadyState(provider *self, int *state) {
    *state = self->state;
    return S_OK;
}

EXPORT WinMLEpEnsureReady(provider *self) {
    if (self->state == NOT_PRESENT)
        abort(); /* the real one would download it */
    self->state = READY;
    return S_OK;
}

EXPORT WinMLEpGetLibraryPathSize(provider *self, size_t *size) {
    *size = sizeof library;
    return self->state == READY ? S_OK : E_FAIL;
}

EXPORT WinMLEpGetLibraryPath(provider *self, size_t size, char *path, size_t *used) {
    (void)self;
    *used = min(size, sizeof library);
    memcpy(path, library, *used);
    return S_OK;
}
