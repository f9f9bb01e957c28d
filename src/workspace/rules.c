#include "workspace/rules.h"

#include "base/os.h"
#include "base/text.h"
#include "base/utf8.h"
#include "workspace/index/roles.h"

#include <ctype.h>
#include <strings.h>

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
