/* A fuzz target feeds one input to a parser, and aborts if a promise is broken. It runs in an empty folder, with a
 * HEARTH_HOME of its own. Each file in targets/ defines one, and seeds.py has its first inputs. */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

/* An input is parts with this between them. */
#define PART_BREAK "\n%%\n"
enum { MOST_PARTS = 6 };

/* Followed by a NUL. A part that the input lacks is empty. */
typedef struct part {
    char *text;
    size_t size;
} part;

typedef struct fuzz_target {
    const char *name;
    void (*run)(const part *parts);
} fuzz_target;

/* Returns how many the input has. */
size_t parts_split(const uint8_t *data, size_t size, part parts[MOST_PARTS]);
void parts_free(part parts[MOST_PARTS]);
/* NULL unless it is JSON. */
json_t *part_json(part given);
/* Makes its folders too. */
void part_write(part given, const char *path);
/* A number below `limit`, from one byte of the part. */
size_t part_choice(part given, size_t index, size_t limit);

_Noreturn void broken(const char *promise, const char *file, int line);
#define REQUIRE(promise) ((promise) ? (void)0 : broken(#promise, __FILE__, __LINE__))
#define REQUIRE_UTF8(text, size) REQUIRE(utf8_valid_size(text, size) == (size))
/* Whether the call succeeded. A failure must have come with a message. */
#define SUCCEEDS(call) (fuzz_error.message[0] = '\0', succeeded(call))
extern hearth_error fuzz_error;
bool succeeded(hearth_status status);

/* One of the tiny models that FUZZ_MODELS lists, each with another family's template. It stays open. */
hearth_session *session_chosen_by(part choice);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
