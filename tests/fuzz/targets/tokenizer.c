/* tokenizer.json, tokenizer_config.json, text: a tokenizer that is accepted gives only tokens that it has. */
#include "fuzz.h"

#include "folder/vocabulary.h"

static void take_word(const char *word, size_t size, void *unused) {
    (void)unused;
    REQUIRE_UTF8(word, size);
}

static void encode(vocabulary *words, part given) {
    buffer text = {0};
    hearth_token *tokens = NULL;
    size_t count = 0, size = 0;
    unsigned flags = 0;
    utf8_append_valid(&text, given.text, given.size);
    splitter_run(&words->coder.cuts, buffer_text(&text), text.size, take_word, NULL, NULL);
    if (text.size && SUCCEEDS(encoder_run(&words->coder, text.data, text.size, &tokens, &count, &fuzz_error)))
        for (size_t i = 0; i < count; i++)
            REQUIRE((size_t)tokens[i] < words->entries.count && vocabulary_bytes(words, tokens[i], &size, &flags));
    free(tokens);
    buffer_free(&text);
}

static void run(const part *parts) {
    part_write(parts[0], "tokenizer.json");
    part_write(parts[1], "tokenizer_config.json");
    model_folder folder;
    vocabulary words;
    REQUIRE(SUCCEEDS(folder_open(".", &folder, &fuzz_error)));
    if (SUCCEEDS(vocabulary_open(&folder, &words, &fuzz_error)) &&
        SUCCEEDS(vocabulary_describe(&words, &(hearth_engine_model_info){.vocab_size = 100}, &fuzz_error)))
        encode(&words, parts[2]);
    vocabulary_close(&words);
    folder_close(&folder);
}

const fuzz_target target_tokenizer = {"tokenizer", run};
