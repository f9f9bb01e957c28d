/* Shared by the cmocka programs. pytest runs each in an empty folder, with a HEARTH_HOME of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Pass &test_error to the call. */
extern hearth_error test_error;
void expect_status(hearth_status got, hearth_status wanted, const char *mentioned, const char *file, int line);
#define assert_ok(call) expect_status(call, HEARTH_OK, NULL, __FILE__, __LINE__)
#define assert_fails(call, status, mentioned) expect_status(call, status, mentioned, __FILE__, __LINE__)

/* The path of a model that tests/support/models.py makes. The name must stand in the test's source as
 * TEST_MODEL("name"), where pytest looks for it. */
const char *test_model_path(const char *name);
#define TEST_MODEL(name) test_model_path(name)

/* A seeded number below `limit`. */
size_t random_below(uint64_t *state, size_t limit);
