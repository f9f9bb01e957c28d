#include "workspace/index/roles.h"

#include "base/path.h"
#include "workspace/index/terms.h"

static const char *extension_among(const char *name, const char *extensions) {
    const char *dot = strrchr(path_name(name), '.');
    if (!dot || !dot[1] || strchr(dot, ' '))
        return NULL;
    size_t size = strlen(dot);
    for (const char *at = extensions; (at = strstr(at, dot)); at++)
        if (at[size] == ' ')
            return dot + 1;
    return NULL;
}

const char *code_extension(const char *name) {
    return extension_among(name, ".c .h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh .m .mm .cs .d .go .rs .zig .swift .dart "
                                 ".java .kt .kts .scala .clj .cljs .py .pyi .pyx .rb .php .pl .pm .lua .tcl .r .R .jl "
                                 ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .ex .exs .erl .hs .ml .elm .el "
                                 ".lisp .scm .f90 .adb .pas .gd .sv .vhd .sh .bash .zsh .ps1 .vim .proto .tf ");
}

static bool contains_any(const char *text, const char *const *needles) {
    while (*needles && !strstr(text, *needles))
        needles++;
    return *needles != NULL;
}

static file_role role_of_path(const char *path) {
    static const char *const foreign[] = {"/vendor/", "/_vendor/",  "/third_party/", "/third-party/", "/3rdparty/",
                                          "/deps/",   "/external/", "/dist/",        ".min.",         ".lock/",
                                          "-lock.",   "/go.sum/",   ".pb.",          "_pb2.",         "generated",
                                          ".snap/",   ".map/",      ".po/",          ".svg/",         NULL};
    static const char *const tests[] = {"/test/", "/tests/", "/__tests__/", "/spec/",  "/testing/",  "/testdata/",
                                        "/test_", "/test-",  "_test.",      "_tests.", "/tests.",    ".test.",
                                        ".spec.", "_spec.",  "Test.",       "Tests.",  "/fixtures/", NULL};
    if (contains_any(path, foreign))
        return ROLE_FOREIGN;
    return contains_any(path, tests) ? ROLE_TEST : ROLE_OTHER;
}

file_role role_of(const char *name) {
    char *path = xformat("/%s/", name);
    file_role role = role_of_path(path);
    free(path);
    if (role != ROLE_OTHER)
        return role;
    if (code_extension(name))
        return ROLE_CODE;
    return extension_among(name, ".md .mdx .rst .adoc .txt .tex ") ? ROLE_DOCUMENT : ROLE_OTHER;
}

uint32_t subject_of(const char *name) {
    static const char *const endings[] = {"_test", "_tests", "_spec", "Test", "Tests"};
    const char *base = path_name(name);
    if (text_starts_with(base, "test_") || text_starts_with(base, "test-"))
        base += strlen("test_");
    size_t size = strcspn(base, ".");
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t length = strlen(endings[i]);
        if (size > length && memcmp(base + size - length, endings[i], length) == 0)
            size -= length;
    }
    return term_of(base, size);
}
