/* Whether this CPU can run a llama.cpp that was compiled on another machine. */
#include "llamacpp.h"

#ifdef __x86_64__
/* These are absent when ggml loads its CPU backend as a module, and it then chooses one that fits. */
#define REQUIRE(compiled, name)                                                                                        \
    extern int ggml_cpu_has_##compiled(void) __attribute__((weak));                                                    \
    if (ggml_cpu_has_##compiled && ggml_cpu_has_##compiled() && !__builtin_cpu_supports(name))                         \
    return name
#endif

const char *instructions_missing(void) {
#ifdef __x86_64__
    REQUIRE(avx, "avx");
    REQUIRE(avx2, "avx2");
    REQUIRE(avx_vnni, "avxvnni");
    REQUIRE(avx512, "avx512f");
    REQUIRE(avx512_vbmi, "avx512vbmi");
    REQUIRE(avx512_vnni, "avx512vnni");
    REQUIRE(avx512_bf16, "avx512bf16");
    REQUIRE(amx_int8, "amx-int8");
#endif
    return NULL;
}
