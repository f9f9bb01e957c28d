/* Windows ML keeps the providers of a PC's makers, for all programs. Its catalog is in Microsoft's windowsml wheel. */
#include "../library.h"
#include "../providers.h"

#include "base/file.h"
#include "base/os.h"
#include "base/path.h"

#define CATALOG_LIBRARY "windowsml/lib/Microsoft.Windows.AI.MachineLearning.dll"

enum { PROVIDER_READY, PROVIDER_INSTALLED, PROVIDER_ABSENT };

/* The fields of WinMLEpInfo that all releases share. */
typedef struct catalog_entry {
    const char *name, *version;
} catalog_entry;

typedef BOOL(CALLBACK *provider_fn)(void *provider, const catalog_entry *info, void *context);

/* Result, name without "WinMLEp", parameters. */
#define CATALOG_FUNCTIONS(X)                                                                                           \
    X(HRESULT, CatalogCreate, void **)                                                                                 \
    X(HRESULT, CatalogEnumProviders, void *, provider_fn, void *)                                                      \
    X(HRESULT, GetReadyState, void *, int *)                                                                           \
    X(HRESULT, EnsureReady, void *)                                                                                    \
    X(HRESULT, GetLibraryPathSize, void *, size_t *)                                                                   \
    X(HRESULT, GetLibraryPath, void *, size_t, char *, size_t *)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
static struct {
    CATALOG_FUNCTIONS(DECLARE)
} winml;

typedef struct listed_provider {
    void *handle;
    char *name;
} listed_provider;
typedef LIST(listed_provider) provider_list;

static string_list found_problems;

static hearth_status check(HRESULT result, const char *doing, hearth_error *error) {
    if (SUCCEEDED(result))
        return HEARTH_OK;
    return FAIL(error, HEARTH_ENGINE_FAILED, "Windows ML could not %s (error 0x%08lx); it needs Windows 11 24H2", doing,
                (unsigned long)result);
}

static hearth_status load_catalog(const char *path, hearth_error *error) {
    static uv_lib_t library;
    if (!path_is_absolute(path) || file_stat(path).kind != FILE_REGULAR)
        return FAIL(error, HEARTH_NOT_FOUND,
                    "Windows ML's providers are not searched; install the windowsml wheel in %s", library_root());
    bool loaded = os_library_open(path, &library) == 0;
#define FIND(result, name, ...) loaded = loaded && uv_dlsym(&library, "WinMLEp" #name, (void **)&winml.name) == 0;
    CATALOG_FUNCTIONS(FIND)
    return loaded ? HEARTH_OK : FAIL(error, HEARTH_NOT_FOUND, "Windows ML cannot be loaded: %s", uv_dlerror(&library));
}

static BOOL CALLBACK note_provider(void *provider, const catalog_entry *info, void *list) {
    if (info && info->name)
        LIST_PUSH((provider_list *)list, (listed_provider){provider, xstrdup(info->name)});
    return TRUE;
}

/* The catalog is never released: its providers stay loaded. */
static hearth_status list_providers(provider_list *providers, hearth_error *error) {
    char *path = path_join(library_root(), CATALOG_LIBRARY);
    hearth_status status = load_catalog(path, error);
    free(path);
    TRY(status);
    void *catalog = NULL;
    TRY(check(winml.CatalogCreate(&catalog), "open its catalog", error));
    return check(winml.CatalogEnumProviders(catalog, note_provider, providers), "list its providers", error);
}

/* Making an installed provider ready only adds it to this process. For an absent one it would start a download. */
static hearth_status register_provider(const listed_provider *provider, hearth_error *error) {
    int state = PROVIDER_ABSENT;
    size_t size = 0;
    TRY(check(winml.GetReadyState(provider->handle, &state), "tell its state", error));
    if (state != PROVIDER_READY && state != PROVIDER_INSTALLED)
        return FAIL(error, HEARTH_NOT_FOUND, "Windows ML offers it for this PC, and it is not installed");
    if (state == PROVIDER_INSTALLED)
        TRY(check(winml.EnsureReady(provider->handle), "make it ready", error));
    TRY(check(winml.GetLibraryPathSize(provider->handle, &size), "find its library", error));
    char *library = xcalloc(size + 1, 1);
    hearth_status status =
        check(winml.GetLibraryPath(provider->handle, size, library, &size), "find its library", error);
    if (status == HEARTH_OK)
        status = providers_register(library, provider->name, error);
    free(library);
    return status;
}

static void register_all(void) {
    provider_list providers = {0};
    hearth_error problem;
    if (list_providers(&providers, &problem) != HEARTH_OK)
        LIST_PUSH(&found_problems, xstrdup(problem.message));
    for (size_t i = 0; i < providers.count; i++) {
        if (register_provider(&providers.items[i], &problem) != HEARTH_OK)
            LIST_PUSH(&found_problems, xformat("%s: %s", providers.items[i].name, problem.message));
        free(providers.items[i].name);
    }
    free(providers.items);
}

void providers_register_shared(json_t *problems) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, register_all);
    for (size_t i = 0; i < found_problems.count; i++)
        json_array_append_new(problems, json_from_text(found_problems.items[i]));
}
