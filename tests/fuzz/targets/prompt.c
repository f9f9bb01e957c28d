/* model, request: all that a worker does with a request before it evaluates, and for the next turn. */
#include "fuzz.h"

#include "chat/constraint.h"
#include "chat/prompt.h"

static void require_in_order(const chat_prompt *prompt) {
    size_t end = 0;
    for (size_t i = 0; i < prompt->parts.count; i++) {
        const prompt_part *each = &prompt->parts.items[i];
        REQUIRE(end <= each->token_start && each->token_start <= each->token_end);
        end = each->token_end;
    }
    REQUIRE(end <= prompt->tokens.count);
    for (size_t i = 0; i < prompt->marks.count; i++)
        REQUIRE(prompt->marks.items[i].end <=
                (i + 1 < prompt->marks.count ? prompt->marks.items[i + 1].end : prompt->tokens.count));
}

static void constrain(hearth_model *model, const output_rules *rules) {
    hearth_constraint *constraint = NULL;
    REQUIRE(json_array_size(rules->functions) || !rules->must_call);
    if (SUCCEEDS(constraint_open(model, rules, &constraint, &fuzz_error)) && constraint)
        REQUIRE(constraint->mask(constraint->context) || constraint_failure(constraint));
    constraint_close(constraint);
}

static void prepare(hearth_model *model, const chat_format *format, const json_t *request) {
    output_rules rules = request_rules(request, format);
    generation options;
    chat_prompt prompt = {0};
    if (SUCCEEDS(request_generation(request, model, HEARTH_NO_TOKEN, &options, &fuzz_error)) &&
        SUCCEEDS(prompt_make(model, format, request, &prompt, &rules.reasoning, &fuzz_error))) {
        require_in_order(&prompt);
        constrain(model, &rules);
        chat_prompt_free(&prompt);
        if (SUCCEEDS(chat_prompt_next(model, request, request_get(request, "result"), &prompt, &fuzz_error)))
            require_in_order(&prompt);
    }
    chat_prompt_free(&prompt);
    generation_free(&options);
    output_rules_free(&rules);
}

static void run(const part *parts) {
    hearth_model *model = hearth_session_model(session_chosen_by(parts[0]));
    json_t *request = part_json(parts[1]);
    const chat_format *format = NULL;
    if (SUCCEEDS(prompt_prepare(model, request, &format, &fuzz_error)))
        prepare(model, format, request);
    json_decref(request);
}

const fuzz_target target_prompt = {"prompt", run};
