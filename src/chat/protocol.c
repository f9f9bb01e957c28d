#include "chat/protocol.h"

#include <string.h>

#define TOOL_CALL_TAGS                                                                                                 \
    .open_tag = "<tool_call>", .close_tag = "</tool_call>", .before = "<tool_call>\n",                                 \
    .between = "\n</tool_call>\n<tool_call>\n", .after = "\n</tool_call>"

const call_protocol protocol_qwen_json = {
    .name = "qwen-json",
    .shape = CALL_JSON,
    TOOL_CALL_TAGS,
    .arguments_key = "arguments",
};

const call_protocol protocol_qwen_xml = {.name = "qwen-xml", .shape = CALL_XML, TOOL_CALL_TAGS};

const call_protocol protocol_llama3 = {
    .name = "llama3",
    .shape = CALL_JSON,
    .open_tag = "<|python_tag|>",
    .close_tag = "",
    .before = "",
    .between = "",
    .after = "",
    .arguments_key = "parameters",
    .one_call = true,
};

const call_protocol protocol_mistral_list = {
    .name = "mistral-list",
    .shape = CALL_JSON,
    .open_tag = "[TOOL_CALLS]",
    .close_tag = "",
    .before = "[TOOL_CALLS][",
    .between = ", ",
    .after = "]",
    .arguments_key = "arguments",
    .short_ids = true,
};

const call_protocol protocol_mistral_named = {
    .name = "mistral-named",
    .shape = CALL_NAMED,
    .open_tag = "[TOOL_CALLS]",
    .close_tag = "",
    .before = "[TOOL_CALLS]",
    .between = "[TOOL_CALLS]",
    .after = "",
    .short_ids = true,
};

const call_protocol protocol_phi = {
    .name = "phi",
    .shape = CALL_JSON,
    .open_tag = "<|tool_call|>",
    .close_tag = "<|/tool_call|>",
    .before = "<|tool_call|>[",
    .between = ", ",
    .after = "]<|/tool_call|>",
    .arguments_key = "arguments",
    .result_role = "tool_response",
    .result_before = "",
    .result_after = "",
};

const call_protocol protocol_generic = {
    .name = "generic",
    .shape = CALL_JSON,
    TOOL_CALL_TAGS,
    .arguments_key = "arguments",
    .result_role = "user",
    .result_before = "<tool_response>\n",
    .result_after = "\n</tool_response>",
};

bool is_protocol_tag(const char *spelling, size_t size) {
    static const char *const tags[] = {
        "<tool_call>",    "</tool_call>", "<|python_tag|>", "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]", "<|tool_call|>",
        "<|/tool_call|>", "<think>",      "</think>",       "[THINK]",      "[/THINK]",  NULL,
    };
    for (const char *const *tag = tags; *tag; tag++)
        if (strlen(*tag) == size && memcmp(*tag, spelling, size) == 0)
            return true;
    return false;
}
