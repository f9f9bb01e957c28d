#include "workspace/rules.h"

#include "base/os.h"
#include "base/text.h"
#include "base/utf8.h"
#include "workspace/index/roles.h"

#include <ctype.h>
#include <strings.h>

#define REDACTED "[secret]"
enum { LONGEST_KEY = 16 * 1024, KEY_LINE = 32, TOKEN_SAMPLE = 64 };

const char *exclusion_text(exclusion reason) {
    static const char *const texts[] = {
        [EXCLUDED_NOT] = "included",
        [EXCLUDED_IGNORED] = "ignored",
        [EXCLUDED_SECRET] = "named like a secret",
        [EXCLUDED_BINARY] = "binary",
        [EXCLUDED_LARGE] = "too large",
        [EXCLUDED_LINK] = "a link",
        [EXCLUDED_ODD_NAME] = "its name is not printable text",
        [EXCLUDED_UNREADABLE] = "not a readable file",
        [EXCLUDED_IN_HOME] = "hidden in the home folder",
    };
    return texts[reason];
}

/* `patterns` are separated by spaces, and each may start or end with a *. Case is of no account. */
static bool matches_any(const char *name, const char *patterns) {
    size_t size = strlen(name);
    for (const char *pattern = patterns; *pattern; pattern += strspn(pattern, " ")) {
        size_t length = strcspn(pattern, " ");
        bool any_start = pattern[0] == '*';
        bool any_end = pattern[length - 1] == '*';
        size_t fixed = length - (any_start || any_end);
        if ((any_start || any_end ? size >= fixed : size == fixed) &&
            strncasecmp(any_start ? name + size - fixed : name, pattern + any_start, fixed) == 0)
            return true;
        pattern += length;
    }
    return false;
}

bool is_version_control(const char *part) { return matches_any(part, ".git .hg .svn .jj .bzr git~1"); }

static bool is_secret_settings(const char *name) {
    if (!matches_any(name, "*.json *.yml *.yaml *.toml *.ini *.txt *.xml *.csv *.cfg *.conf *.properties *.enc"))
        return false;
    char *stem = xmemdup(name, (size_t)(strrchr(name, '.') - name));
    bool is_secret = matches_any(stem, "*secret *secrets *credentials *accesskeys") ||
                     matches_any(name, "secret.* secrets* .secrets* credentials* .credentials* client_secret* "
                                       "service-account* service_account* serviceaccount* token.* auth.json");
    free(stem);
    return is_secret;
}

static bool is_secret_file(const char *name) {
    return matches_any(name, ".env* *.env *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab *.gpg "
                             "*.ovpn *.secret *.secrets *.token *.tfvars *.tfvars.json *.tfstate *.tfstate.backup "
                             "id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc .pypirc .pgpass .my.cnf "
                             ".htpasswd .git-credentials .dockercfg .s3cfg .boto .vault-token .dev.vars kubeconfig "
                             "credentials .credentials secrets secret *_history") ||
           is_secret_settings(name);
}

/* Editors, merges and people leave copies such as #.env#, secrets.yaml~ and site.key.old.1 beside the file. */
static bool is_secret_or_copy(const char *name) {
    char *original = xformat("%s", name + (*name == '#'));
    bool is_secret = false;
    for (char *end = original + strlen(original); end && !is_secret;) {
        while (end > original && strchr("~#", end[-1]))
            end--;
        *end = '\0';
        is_secret = is_secret_file(original);
        end = strrchr(original, '.');
        if (end && end[1 + strspn(end + 1, "0123456789-_~")] &&
            !matches_any(end, ".bak* .backup* .bk .old .orig .rej .save .copy .tmp .local"))
            end = NULL;
    }
    free(original);
    return is_secret;
}

bool is_secret_data(const char *name) {
    char *path = xformat("/%s", name);
    for (char *at = path; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    bool is_secret = strstr(path, "/secrets/") || strstr(path, "/credentials/") || strstr(path, ".env.") ||
                     text_ends_with(path, "/.docker/config.json");
    free(path);
    return is_secret && !code_extension(name);
}

static bool is_printable(const char *name) {
    size_t size = strlen(name);
    for (size_t i = 0; i < size; i++)
        if (iscntrl((unsigned char)name[i]))
            return false;
    return utf8_valid_size(name, size) == size;
}

exclusion exclusion_of_name(const char *part, bool is_folder) {
    if (!is_printable(part) || !os_name_is_plain(part))
        return EXCLUDED_ODD_NAME;
    if (is_folder ? matches_any(part, ".ssh .gnupg .aws .azure .kube .secrets .password-store .env .envs")
                  : is_secret_or_copy(part))
        return EXCLUDED_SECRET;
    if (is_version_control(part) ||
        (is_folder &&
         matches_any(part, "node_modules site-packages __pycache__ .venv .tox .mypy_cache .pytest_cache .ruff_cache")))
        return EXCLUDED_IGNORED;
    return EXCLUDED_NOT;
}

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
