/* What the files for Windows share. */
#pragma once

#include "base/os.h"

/* NULL gives NULL. The caller frees it. */
char *windows_utf8(const wchar_t *text);

static inline int windows_last_error(void) { return uv_translate_sys_error((int)GetLastError()); }

typedef LIST(PROCESSOR_RELATIONSHIP) core_list;
/* Appends every core of the machine. */
void windows_cores(core_list *cores);
