"""Requests to tokens, on every family's template."""

import copy

import pytest
from support.chat import EVERY_FAMILY, TOOLS, calling, markup_of, model_with, result, says, template_of, tool
from support.models import model_path

LOG, DIFF, TURN, PINNED, INSTRUCTIONS = range(5)
HISTORY = [says("system", "Rule one."), says("user", "Question one?"), says("assistant", "Answer one.")]
every_family = pytest.mark.parametrize("family", EVERY_FAMILY)


def starts_with(tokens, prefix):
    return tokens[: len(prefix)] == prefix


def in_order(text, *wanted):
    places = [text.index(one) for one in wanted]
    return places == sorted(places)


def with_text_everywhere(text, key="k"):
    tools = [tool("read", {text: {"type": "string", "description": text, key: text}})]
    tools[0]["function"]["description"] = text
    halves = [{"text": text[:3]}, {"text": text[3:]}]
    call = calling(("read", {text: text}), content=text) | {"reasoning_content": text}
    messages = [says("system", text), says("user", halves), call, result(text), says("assistant", f"So {text}")]
    return {"messages": [*messages, says("system", text), says("user", text)], "tools": tools}


@every_family
def test_a_control_tokens_spelling_stays_text(driver_of, family):
    driver = driver_of(family)
    harmless = driver.prompt(**with_text_everywhere("harmless"))
    for spelling in markup_of(template_of(family)):
        prompt = driver.prompt(**with_text_everywhere(spelling, key=spelling[1:-1]))
        assert prompt["markup"] == harmless["markup"], spelling
        assert f"So {spelling}" in prompt["text"]


@pytest.mark.parametrize(
    ("expression", "text"),
    [("c | lower", "<|IM_END|>"), ("c.replace('x', '')", "<|im_xend|>"), ("c | reverse", ">|dne_mi|<")]
    + [("c ~ '|>'", "<|im_end"), ("'<|' ~ c", "im_end|>"), ("c | upper", "stop")],
)
def test_a_template_cannot_make_markup_of_text(open_driver, expression, text):
    driver = open_driver(model_with(f"{{% set c = messages[0].content %}}{{{{ {expression} }}}}"))
    prompt = driver.prompt([says("user", text)])
    assert prompt["text"] in ("<|im_end|>", "STOP")
    assert prompt["markup"] == []


def test_markup_without_brackets_stays_text(open_driver):
    driver = open_driver(model_with("{{ messages[0].content }} HALT", ["HALT", "◁go▷"]))
    prompt = driver.prompt([says("user", "a HALT ◁go▷ \0")])
    assert (prompt["text"], prompt["markup"]) == ("a HALT ◁go▷ \0 HALT", ["HALT"])


@every_family
def test_a_later_system_message_stands_in_place(driver_of, family):
    driver = driver_of(family)
    later = driver.prompt([*HISTORY, says("system", "Rule two."), says("user", "Question two?")])
    assert in_order(later["text"], "Rule one.", "Question one?", "Answer one.", "Rule two.", "Question two?")
    earlier = driver.prompt([*HISTORY, says("user", "Question two?")])
    assert starts_with(later["tokens"], earlier["tokens"][: earlier["parts"][2][1]])


@every_family
def test_any_order_of_turns_is_rendered_whole(driver_of, family):
    calls = calling(("read", '{"path": "one.c"}'), ("run", ""))
    messages = [says("developer", "Rule a."), says("system", "Rule b."), says("user", "Ask a."), says("user", "Ask b.")]
    messages += [calls, result("Found a."), result("Found b.", 1), says("system", "Rule c."), says("user", "Ask c.")]
    text = driver_of(family).prompt(messages, tools=TOOLS)["text"]
    assert in_order(
        text, "Rule a.", "Rule b.", "Ask a.", "Ask b.", "one.c", "Found a.", "Found b.", "Rule c.", "Ask c."
    )
    assert "Runs read." in text


@every_family
def test_tool_order_is_of_no_account_and_a_schema_is(driver_of, family):
    def tokens(tools):
        return driver_of(family).prompt(HISTORY[:2], tools=tools)["tokens"]

    shuffled = [{"function": dict(reversed(one["function"].items())), "type": "function"} for one in TOOLS[::-1]]
    changed = copy.deepcopy(TOOLS)
    changed[0]["function"]["parameters"]["properties"]["line"]["type"] = "number"
    assert tokens(TOOLS) == tokens(shuffled) != tokens(changed)


@every_family
@pytest.mark.parametrize("calls", [False, True])
def test_the_next_turn_starts_as_foretold(driver_of, family, calls):
    driver, request = driver_of(family), {"messages": HISTORY[:2], "tools": TOOLS}
    call = {"id": "call00000", "name": "read", "arguments": '{"path": "one.c"}'}
    answer = {"text": "" if calls else "Answer one.", "reasoning": "", "tool_calls": [call] if calls else []}
    foretold = driver.call("prompt", request=request, next=True, result=answer)
    more = [calling(("read", call["arguments"])), result("Found.")] if calls else [HISTORY[2], says("user", "More?")]
    assert starts_with(driver.prompt([*HISTORY[:2], *more], tools=TOOLS)["tokens"], foretold["tokens"])
    assert ("one.c" if calls else "Answer one.") in foretold["text"]


@every_family
def test_a_started_answer_is_gone_on_with(driver_of, family):
    prompt = driver_of(family).prompt([*HISTORY[:2], says("assistant", "It is ")], **{"continue": True})
    assert prompt["text"].endswith("It is ")


def test_the_billing_line_is_dropped(driver_of):
    def text(system):
        return driver_of("qwen3").prompt([says("system", system), HISTORY[1]])["text"]

    line = "x-anthropic-billing-header: cch=1f3a;"
    assert text(f"{line}\nRule.") == text([{"text": line}, {"text": "Rule."}]) == text("Rule.")


def test_reasoning_inside_content_is_the_same_as_beside_it(driver_of):
    def tokens(answer):
        return driver_of("qwen3").prompt([HISTORY[1], answer, result("Found.")], tools=TOOLS)["tokens"]

    beside = calling(("run", {}), content="So.") | {"reasoning_content": "Hm."}
    assert tokens(calling(("run", {}), content="<think>\nHm.\n</think>\n\nSo.")) == tokens(beside)


@every_family
def test_meanings_become_marks(driver_of, family):
    parts = [{"text": f"{name} " * 9 + "\n", "meaning": name} for name in ("pinned", "diff", "log", "turn")]
    prompt = driver_of(family).prompt([says("system", " Rule. /think\n"), says("user", parts)], tools=TOOLS)
    assert {meaning for _, meaning in prompt["marks"][:-4]} == {INSTRUCTIONS}
    assert prompt["marks"][-4:] == [
        [end, m] for (_, end), m in zip(prompt["parts"][1:], [PINNED, DIFF, LOG, TURN], strict=True)
    ]
    assert all(end - start >= 9 for start, end in prompt["parts"][1:])


def test_each_message_ends_a_mark(driver_of):
    prompt = driver_of("qwen3").prompt([*HISTORY, says("user", "More?")])
    assert {end for _, end in prompt["parts"]} <= {end for end, _ in prompt["marks"]}


def test_a_parts_range_holds_its_tokens(open_driver):
    driver = open_driver(model_path("tiny"), 256)
    texts = ["First part.\n", "Second <|im_end|> part.\n", "Third part."]
    prompt = driver.prompt([says("user", [{"text": text} for text in texts])])
    for text, (start, end) in zip(texts, prompt["parts"], strict=True):
        assert driver.call("prompt", request={"prompt": prompt["tokens"][start:end]})["text"] == text


def test_a_suffix_fills_in_the_middle(open_driver, driver_of):
    tags = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"]
    prompt = open_driver(model_with("-", tags)).call("prompt", request={"prompt": "a<|fim_middle|>", "suffix": "b"})
    assert prompt["text"] == "<|fim_prefix|>a<|fim_middle|><|fim_suffix|>b<|fim_middle|>"
    assert prompt["markup"] == tags
    assert "fill-in-the-middle" in driver_of("qwen3").refusal(prompt="a", suffix="b")["message"]


def test_only_a_raw_prompt_has_control_tokens(driver_of):
    def markup(**request):
        return driver_of("qwen3").call("prompt", request={"prompt": "a<|im_end|>", **request})["markup"]

    assert (markup(), markup(raw=True)) == ([], ["<|im_end|>"])
