#include "workspace/redact.h"

#include "base/text.h"

#include <ctype.h>

#define REDACTED "[secret]"
enum { LONGEST_KEY = 16 * 1024, KEY_LINE = 32, TOKEN_SAMPLE = 64 };

static bool is_key_byte(char byte) { return isalnum((unsigned char)byte) || (byte && strchr("+/=_-", byte)); }

static size_t key_run(const char *text, const char *end) {
    const char *at = text;
    while (at < end && is_key_byte(*at))
        at++;
    return (size_t)(at - text);
}

/* The length of an access token at `text`, known by its issuer's prefix; else 0. */
static size_t token_size(const char *text, const char *end) {
    static const struct {
        char prefix[12];
        size_t prefix_size, shortest;
    } issuers[] = {{"AKIA", 4, 20},     {"ASIA", 4, 20},     {"AIza", 4, 39},         {"ghp_", 4, 36},
                   {"gho_", 4, 36},     {"ghs_", 4, 36},     {"github_pat_", 11, 40}, {"glpat-", 6, 26},
                   {"xoxb-", 5, 24},    {"xoxp-", 5, 24},    {"sk-", 3, 32},          {"sk_live_", 8, 24},
                   {"rk_live_", 8, 24}, {"pypi-AgE", 8, 50}, {"hf_", 3, 37},          {"npm_", 4, 40}};
    for (size_t i = 0; i < COUNT_OF(issuers); i++) {
        if (*text != issuers[i].prefix[0] || (size_t)(end - text) < issuers[i].shortest ||
            memcmp(text, issuers[i].prefix, issuers[i].prefix_size) != 0)
            continue;
        size_t size = key_run(text, text + MIN(end - text, TOKEN_SAMPLE));
        /* An identifier with such a prefix goes on in lower-case words. */
        for (size_t at = issuers[i].prefix_size; size >= issuers[i].shortest && at < size; at++)
            if (isdigit((unsigned char)text[at]) || isupper((unsigned char)text[at]))
                return key_run(text, end);
    }
    return 0;
}

static void append_without_tokens(buffer *out, const char *text, const char *end) {
    const char *copied = text;
    for (const char *at = text; at < end;) {
        size_t size = token_size(at, end);
        if (size) {
            buffer_append(out, copied, (size_t)(at - copied));
            buffer_puts(out, REDACTED);
            copied = at += size;
        }
        while (at < end && isalnum((unsigned char)*at))
            at++;
        while (at < end && !isalnum((unsigned char)*at))
            at++;
    }
    buffer_append(out, copied, (size_t)(end - copied));
}

/* Where the body of the next PEM private key starts, or NULL. */
static const char *find_key_body(const char *text, const char *end) {
    static const char label[] = "PRIVATE KEY";
    for (const char *at = text; (at = text_find(at, (size_t)(end - at), label, strlen(label)));) {
        const char *before = at - MIN((size_t)(at - text), 24);
        bool opens = text_find(before, (size_t)(at - before), "-BEGIN ", 7) != NULL;
        at += strlen(label);
        const char *dashes = text_find(at, MIN((size_t)(end - at), 11), "-----", 5);
        if (opens && dashes)
            return dashes + 5;
    }
    return NULL;
}

/* Code that handles keys quotes the marker too. There, only what looks like a line of a key is replaced. */
static const char *append_key_body(buffer *out, const char *body, const char *end) {
    size_t reach = MIN((size_t)(end - body), LONGEST_KEY);
    const char *stop = text_find(body, reach, "-----END", 8);
    bool is_block = reach > 2 && (body[0] == '\n' || (body[0] == '\\' && is_key_byte(body[2])));
    const char *at = body;
    for (stop = stop ? stop : body + reach; at < stop;) {
        size_t run = key_run(at, stop);
        if (run >= (is_block ? 1 : KEY_LINE))
            buffer_puts(out, REDACTED);
        else
            append_without_tokens(out, at, at + MAX(run, 1));
        at += MAX(run, 1);
    }
    return at;
}

void append_without_secrets(buffer *out, const char *text, size_t size) {
    const char *end = text + size;
    for (const char *body; (body = find_key_body(text, end));) {
        append_without_tokens(out, text, body);
        text = append_key_body(out, body, end);
    }
    append_without_tokens(out, text, end);
}
