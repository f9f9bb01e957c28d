#include "refine/timing.h"

#include "base/text.h"

#define DIGITS "0123456789"

/* Moves past blanks and [HOURS:]MINUTES:SECONDS,FRACTION. Below 0 if that is not there. */
static double read_seconds(const char **text) {
    const char *at = *text + strspn(*text, " \t");
    double seconds = 0;
    size_t fields = 0;
    do {
        size_t digits = strspn(at, DIGITS);
        if (digits == 0 || digits > (fields ? 2 : 6))
            return -1;
        long value = strtol(at, NULL, 10);
        if (fields++ && value >= 60)
            return -1;
        seconds = seconds * 60 + (double)value;
        at += digits + 1;
    } while (at[-1] == ':');
    if (fields < 2 || fields > 3 || (at[-1] != ',' && at[-1] != '.') || !strspn(at, DIGITS))
        return -1;
    for (double unit = 0.1; *at >= '0' && *at <= '9'; at++) {
        seconds += unit * (*at - '0');
        unit /= 10;
    }
    *text = at;
    return seconds;
}

bool timing_is_meant(const char *line) {
    const char *arrow = strstr(line, "-->");
    if (!arrow)
        return read_seconds(&line) >= 0 && !line[strspn(line, DIGITS " \t:,.->–—→")];
    const char *end = arrow + strlen("-->");
    return strspn(line, DIGITS " \t:,.") == (size_t)(arrow - line)
               ? arrow > line
               : read_seconds(&end) >= 0 || read_seconds(&line) >= 0;
}

const char *timing_flaw(const char *line) {
    double start = read_seconds(&line);
    line += strspn(line, " \t");
    bool has_arrow = text_starts_with(line, "-->");
    line += has_arrow ? strlen("-->") : 0;
    double end = read_seconds(&line);
    if (start < 0 || !has_arrow || end < 0 || !strchr(" \t", *line))
        return "this timing is malformed; write it as " TIMING_EXAMPLE;
    return end < start ? "this cue ends before it starts" : NULL;
}
