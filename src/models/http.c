#include "models/http.h"

#include "base/path.h"
#include "base/text.h"

#include <ctype.h>
#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>

#define BLANKS " \t\r\n"
#define STALL_SECONDS 120L

typedef struct transfer {
    const http_request *request;
    CURL *curl;
    uint64_t received;
    hearth_status status; /* of `take` */
    hearth_error *error;
} transfer;

/* Trimmed, as a value pasted from a file often needs; NULL when it is empty. */
static char *variable(const char *name) {
    const char *value = getenv(name);
    if (!value)
        return NULL;
    value += strspn(value, BLANKS);
    size_t size = strlen(value);
    while (size > 0 && strchr(BLANKS, value[size - 1]))
        size--;
    return size > 0 ? xmemdup(value, size) : NULL;
}

char *hub_endpoint(void) {
    char *endpoint = variable("HF_ENDPOINT");
    if (!endpoint)
        return xformat("https://huggingface.co");
    while (text_ends_with(endpoint, "/"))
        endpoint[strlen(endpoint) - 1] = '\0';
    return endpoint;
}

char *http_escaped(const char *text, bool is_path) {
    buffer out = {0};
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text) || (is_path && *text == '/'))
            buffer_putc(&out, *text);
        else
            buffer_format(&out, "%%%02X", (unsigned char)*text);
    }
    return buffer_take(&out);
}

static long response_code(CURL *curl) {
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static size_t on_body(char *data, size_t one, size_t size, void *context) {
    (void)one;
    transfer *running = context;
    const http_request *request = running->request;
    uint64_t start = response_code(running->curl) == 206 ? request->from : 0;
    running->status = request->take(start + running->received, data, size, request->context, running->error);
    running->received += size;
    return running->status == HEARTH_OK ? size : CURL_WRITEFUNC_ERROR;
}

static int on_tick(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total, curl_off_t up) {
    (void)down_total, (void)down, (void)up_total, (void)up;
    return ((const transfer *)context)->request->observer->interrupted();
}

/* NOLINTBEGIN(readability-function-size): libcurl's type checks make each option over a hundred statements. */
static void set_connection(CURL *curl, const char *address) {
    curl_easy_setopt(curl, CURLOPT_URL, address);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hearth/" HEARTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, text_starts_with(address, "http:") ? "http,https" : "https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    char *authorities = variable("SSL_CERT_FILE");
    if (!authorities)
        authorities = installed_path("lib/hearth/certificates.pem");
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, authorities);
    free(authorities);
}

static void set_options(transfer *running) {
    CURL *curl = running->curl;
    const http_request *request = running->request;
    set_connection(curl, request->address);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)MIB);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, running);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, running);
    if (request->from > 0) {
        char range[32];
        snprintf(range, sizeof range, "%" PRIu64 "-", request->from);
        curl_easy_setopt(curl, CURLOPT_RANGE, range);
    }
}
/* NOLINTEND(readability-function-size) */

/* libcurl drops this header when a redirect changes the host, port or scheme. */
static hearth_status authorisation(struct curl_slist **headers, hearth_error *error) {
    char *token = variable("HF_TOKEN");
    if (!token)
        return HEARTH_OK;
    bool is_one_word = !strpbrk(token, BLANKS);
    char *line = xformat("Authorization: Bearer %s", token);
    if (is_one_word)
        *headers = curl_slist_append(NULL, line);
    free(line);
    free(token);
    return is_one_word ? HEARTH_OK : FAIL(error, HEARTH_INVALID, "HF_TOKEN must be one word");
}

static char *next_page(CURL *curl) {
    struct curl_header *link;
    if (curl_easy_header(curl, "Link", 0, CURLH_HEADER, -1, &link) != CURLHE_OK)
        return NULL;
    for (const char *start = strchr(link->value, '<'); start; start = strchr(start + 1, '<')) {
        size_t size = strcspn(start + 1, ">");
        if (text_starts_with(start + 1 + size, ">; rel=\"next\""))
            return xmemdup(start + 1, size);
    }
    return NULL;
}

static hearth_status refusal(long code, const char *subject, hearth_error *error) {
    if (code == 401 || code == 403)
        return FAIL(error, HEARTH_DENIED,
                    "the hub refuses %s (HTTP %ld); check the name, and set HF_TOKEN if it is private or gated",
                    subject, code);
    if (code == 404)
        return FAIL(error, HEARTH_NOT_FOUND, "the hub has no %s (HTTP 404); check the name and revision", subject);
    return FAIL(error, HEARTH_NETWORK, "the hub answered HTTP %ld for %s; try again later", code, subject);
}

static hearth_status outcome(const transfer *running, CURLcode code, const char *detail, hearth_error *error) {
    const char *subject = running->request->subject;
    if (running->request->observer->interrupted())
        return FAIL(error, HEARTH_CANCELLED, "interrupted; the same command resumes");
    TRY(running->status);
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return refusal(response_code(running->curl), subject, error);
    if (code != CURLE_OK)
        return FAIL(error, HEARTH_NETWORK, "cannot get %s: %s; check the network, HF_ENDPOINT and any proxy", subject,
                    *detail ? detail : curl_easy_strerror(code));
    if (running->request->next_page)
        *running->request->next_page = next_page(running->curl);
    return HEARTH_OK;
}

hearth_status http_get(const http_request *request, hearth_error *error) {
    struct curl_slist *headers = NULL;
    TRY(authorisation(&headers, error));
    transfer running = {.request = request, .curl = curl_easy_init(), .error = error};
    char detail[CURL_ERROR_SIZE] = "";
    set_options(&running);
    curl_easy_setopt(running.curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(running.curl, CURLOPT_ERRORBUFFER, detail);
    hearth_status status = outcome(&running, curl_easy_perform(running.curl), detail, error);
    curl_easy_cleanup(running.curl);
    curl_slist_free_all(headers);
    return status;
}
