#include "session/text_pieces.h"

#include "base/utf8.h"

enum { LONGEST_RUN = 4096, USUAL_PIECE = 16 * 1024, LARGEST_PIECE = 64 * 1024, LAST_SPACE = 0x3000 };

typedef enum run_kind { RUN_SPACE, RUN_WORD, RUN_SIGNS } run_kind;

static bool is_letter(uint32_t code) { return (code | 0x20) >= 'a' && (code | 0x20) <= 'z'; }

/* Beyond ASCII only the tokenizer knows the kind, so such a character goes on with any run that it might belong to. */
static run_kind kind_of(uint32_t code, run_kind before) {
    if (code >= 0x80)
        return code > LAST_SPACE && before == RUN_SPACE ? RUN_WORD : before;
    if (code == ' ' || (code >= '\t' && code <= '\r'))
        return RUN_SPACE;
    return is_letter(code) || (code >= '0' && code <= '9') ? RUN_WORD : RUN_SIGNS;
}

size_t text_piece_size(const char *text, size_t size) {
    run_kind kind = RUN_SPACE;
    size_t run = 0;
    size_t at = 0;
    while (size > LONGEST_RUN && at < size) {
        uint32_t code = (unsigned char)text[at];
        size_t length = code < 0x80 ? 1 : utf8_decode(text + at, size - at, &code);
        run_kind next = kind_of(code, kind);
        run = next == kind ? run + 1 : 1;
        kind = next;
        bool after_word = at >= USUAL_PIECE && code == ' ' && is_letter((unsigned char)text[at - 1]);
        if (run > LONGEST_RUN || after_word || at >= LARGEST_PIECE)
            return at;
        at += length;
    }
    return size;
}
