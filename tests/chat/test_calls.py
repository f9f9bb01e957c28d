"""Each protocol's calls and reasoning: how they parse, and what the constraint admits."""

import itertools
import json
import random

import pytest
from support.chat import EVERY_FAMILY, TOOLS, says, tool

READ = ("read", {"path": 'a "b" }\n日本 🙂.c', "line": 3})
RUN = ("run", {"words": ["12"], "shell": "sh"})
QUESTION = [says("user", "Go.")]
PROTOCOLS = {
    "qwen3": "qwen-json",
    "qwen3-coder": "qwen-xml",
    "llama3.1": "llama3",
    "nemo": "mistral-list",
    "ministral": "mistral-named",
    "phi4": "phi",
    "gemma2": "generic",
}
every_protocol = pytest.mark.parametrize("family", PROTOCOLS)


def dump(value):
    return json.dumps(value, ensure_ascii=False)


def as_xml(name, arguments):
    values = {key: value if isinstance(value, str) else dump(value) for key, value in arguments.items()}
    parameters = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
    return f"<function={name}>\n{parameters}</function>"


def written(family, *calls):
    """As a model of the family writes them."""
    objects = [dump({"name": name, "arguments": arguments}) for name, arguments in calls]
    return {
        "qwen-xml": "\n".join(f"<tool_call>\n{as_xml(*call)}\n</tool_call>" for call in calls),
        "llama3": dump({"name": calls[0][0], "parameters": calls[0][1]}),
        "mistral-list": f"[TOOL_CALLS][{', '.join(objects)}]",
        "mistral-named": "".join(f"[TOOL_CALLS]{name}[ARGS]{dump(arguments)}" for name, arguments in calls),
        "phi": f"<|tool_call|>[{', '.join(objects)}]<|/tool_call|>",
    }.get(PROTOCOLS[family], "\n".join(f"<tool_call>\n{one}\n</tool_call>" for one in objects))


def parse(driver, pieces, cut_off=False, **request):
    """Texts, ("reasoning", text) and (name, arguments), with neighbouring texts joined."""
    request = {"messages": QUESTION, "tools": TOOLS, **request}
    events = driver.call("parse", request=request, pieces=list(pieces), cut_off=cut_off)["events"]
    found = []
    for kind, group in itertools.groupby(events, key=lambda event: event[0]):
        if kind == "call":
            found += [(name, json.loads(arguments)) for _, name, arguments in group]
        else:
            text = "".join(text for _, text in group)
            found.append(text if kind == "text" else (kind, text))
    return found


def admits(driver, text, **request):
    return driver.call("admits", request={"messages": QUESTION, "tools": TOOLS, **request}, text=text)["admitted"]


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_the_protocol_is_found_from_the_template(driver_of, family):
    kin = {"qwen2.5": "qwen3", "qwen3.5": "qwen3-coder", "llama3.2": "llama3.1", "mistral3.2": "ministral"}
    found = driver_of(family).call("parse", request={"messages": QUESTION})["protocol"]
    assert found == PROTOCOLS.get(kin.get(family, family), "generic")


@every_protocol
def test_calls_parse_and_are_admitted(driver_of, family):
    driver, calls = driver_of(family), [READ] if family == "llama3.1" else [READ, RUN]
    text = written(family, *calls)
    assert parse(driver, text) == calls
    assert parse(driver, f"Let me look.\n\n{text}\n") == ["Let me look.", *calls]
    assert parse(driver, text, parallel_tool_calls=False) == [READ]
    assert parse(driver, text, tool_choice="none") == [text]
    assert admits(driver, f"Let me look.\n{text}")
    assert admits(driver, text, tool_choice="required")


@every_protocol
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_wrong_arguments_are_not_admitted(driver_of, family, choice):
    wrong = [
        ("read", {}),
        ("read", {"path": "a", "line": "x"}),
        ("read", {"path": "a", "b": 1}),
        ("run", {"shell": "c"}),
    ]
    for call in wrong:
        assert not admits(driver_of(family), written(family, call), tool_choice=choice), call
    assert not admits(driver_of(family), written(family, READ).split(".c")[0], tool_choice=choice)


@every_protocol
def test_tool_choice_is_enforced(driver_of, family):
    driver, only_run = driver_of(family), {"type": "function", "function": {"name": "run"}}
    assert admits(driver, "No need.") and admits(driver, "")
    assert not admits(driver, "No need.", tool_choice="required")
    assert admits(driver, written(family, RUN), tool_choice=only_run)
    assert not admits(driver, written(family, READ), tool_choice=only_run)


@every_protocol
def test_an_undeclared_name_is_plain_text(driver_of, family):
    text = written(family, ("erase", {"path": "a"}))
    assert parse(driver_of(family), text) == [text]
    assert admits(driver_of(family), text)


@every_protocol
def test_output_that_ends_inside_a_call_gives_no_call(driver_of, family):
    text = written(family, READ)
    for end in range(text.index("read"), text.index("3") + 1):
        found = parse(driver_of(family), ["Look.\n", text[:end]], cut_off=True)
        assert found == ["Look."] or (end < text.index("path") and len(found) == 1)


OBJECT = dump({"name": "run", "arguments": RUN[1]})


@pytest.mark.parametrize(
    ("family", "text", "wanted"),
    [
        ("qwen3", f"{OBJECT}\n</tool_call>", [RUN]),
        ("qwen3", f"```json\n{OBJECT}\n```", [RUN]),
        ("qwen3", f"<tool_call>{OBJECT}</tool_call>\nDone.", [RUN, "Done."]),
        ("qwen3-coder", f"Well. {as_xml(*RUN)}\n</tool_call>", ["Well.", RUN]),
        ("qwen3-coder", as_xml("read", {"path": "12"}), [("read", {"path": "12"})]),
        ("qwen3-coder", as_xml("read", {"line": 1, "path": ""}), [("read", {"path": "", "line": 1})]),
        ("llama3.1", '<|python_tag|>{"type": "function", "name": "run", "parameters": {}}', [("run", {})]),
        ("nemo", f'[TOOL_CALLS][{OBJECT[:-1]}, "id": "abcdefghi"}}, {OBJECT}]', [RUN, RUN]),
        ("mistral3.2", "[TOOL_CALLS]run[CALL_ID]abcdefghi[ARGS]{}", [("run", {})]),
        ("qwen3", f"<think>\nTry {OBJECT}\n</think>\n\n{OBJECT}", [("reasoning", f"Try {OBJECT}"), RUN]),
        ("qwen3", "<think>\n\n</think>\n\nYes <think> no", ["Yes <think> no"]),
        ("qwen3.5", "Hm, 1 < 2.\n</think>\n\nYes.\n", [("reasoning", "Hm, 1 < 2."), "Yes.\n"]),
        ("ministral", "[THINK]Hm.[/THINK]Yes.", [("reasoning", "Hm."), "Yes."]),
    ],
)
def test_what_models_really_write(driver_of, family, text, wanted):
    assert parse(driver_of(family), text) == wanted
    assert admits(driver_of(family), text)


@pytest.mark.parametrize(
    "text", [f"Write {OBJECT} to call.", f"So:\n```json\n{OBJECT}\n```\n", '{"name": "run", "version": 2}', " a <tool"]
)
def test_an_example_is_not_a_call(driver_of, text):
    assert parse(driver_of("qwen3"), text) == [text]


def test_reasoning_comes_before_an_enforced_answer(driver_of):
    request = {"tools": None, "response_format": {"type": "json_object"}}
    assert admits(driver_of("qwen3"), '<think>\nHm.\n</think>\n\n{\n  "a": 1\n}', **request)
    assert admits(driver_of("qwen3"), '{"a": 1}', **request)
    assert not admits(driver_of("qwen3"), "<think>\nHm.\n</think>\n\nYes.", **request)
    assert not admits(driver_of("qwen3"), "{" + " " * 100 + "}", **request)
    assert not admits(driver_of("qwen3.5"), '{"a": 1}', **request)
    assert admits(driver_of("qwen3.5"), '{"a": 1}', thinking=False, **request)


def test_an_answer_format_leaves_room_for_calls(driver_of):
    request = {"response_format": {"type": "grammar", "grammar": 'start: "yes" | "no"'}}
    assert admits(driver_of("qwen3"), "yes", **request)
    assert admits(driver_of("qwen3"), written("qwen3", RUN), **request)
    assert not admits(driver_of("qwen3"), "maybe", **request)


@pytest.mark.parametrize("family", ["qwen3", "qwen3-coder"])
def test_an_odd_schema_spoils_only_its_own_tool(driver_of, family):
    driver, odd = driver_of(family), tool("odd", {"a": {"type": "string", "pattern": "(?=x)"}}, ["a"])
    assert admits(driver, written(family, ("odd", {"a": "x"})), tools=[*TOOLS, odd])
    assert not admits(driver, written(family, ("read", {})), tools=[*TOOLS, odd])
    odd["function"]["strict"] = True
    assert "schema of odd" in driver.refusal(messages=QUESTION, tools=[*TOOLS, odd])["message"]


@pytest.mark.parametrize("family", ["qwen3", "qwen3-coder"])
def test_the_whole_range_of_a_64_bit_integer_is_enforced(driver_of, family):
    tools = [tool("set", {"a": {"type": "integer", "minimum": -(2**63), "maximum": 2**63 - 1}}, ["a"])]
    assert admits(driver_of(family), written(family, ("set", {"a": -(2**62)})), tools=tools)
    assert not admits(driver_of(family), written(family, ("set", {"a": 0.5})), tools=tools)


def answer_as(schema):
    return {"messages": QUESTION, "response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def test_a_schema_that_would_overflow_llguidance_is_refused(driver_of):
    driver = driver_of("qwen3")
    assert "cannot be enforced" in driver.refusal(**answer_as({"const": -(2**63)}))["message"]
    assert driver.refusal(**answer_as({"properties": {str(i): {} for i in range(9999)}}))["needed"] == 10001


def test_the_longest_chain_of_references_is_followed(driver_of):
    links = {str(number): {"$ref": f"#/$defs/{number + 1}"} for number in range(4990)} | {"4990": {"const": 7}}
    request = answer_as({"$ref": "#/$defs/0", "$defs": links})
    assert driver_of("qwen2.5").call("reply", request=request)["text"] == "7"


def test_a_nul_cuts_nothing_short(driver_of):
    driver, named = driver_of("qwen3"), tool("a\0b", {})
    assert "control characters" in driver.refusal(messages=QUESTION, tools=[named])["message"]
    assert "NUL" in driver.refusal(messages=QUESTION, stop="a\0b")["message"]
    named["function"] |= {"name": "a", "description": "before\0after"}
    assert "after" in driver.prompt(QUESTION, tools=[named])["text"]


def test_xml_parameters_come_in_any_order_once_each(driver_of):
    driver, text = driver_of("qwen3-coder"), as_xml("read", {"line": 1, "path": "a"})
    assert admits(driver, text)
    assert not admits(driver, text.replace("<parameter=path>", "<parameter=line>\n2\n</parameter>\n<parameter=path>"))
    many = {f"p{number}": number for number in range(70)}
    tools = [tool("wide", {key: {"type": "integer"} for key in many}, ["p0", "p69"]), tool("none", {})]
    assert admits(driver, as_xml("wide", {"p69": 69} | many), tools=tools)
    assert not admits(driver, as_xml("wide", {"p69": 69}), tools=tools)
    assert admits(driver, as_xml("none", {}), tools=tools)
    assert not admits(driver, as_xml("none", {"a": "b"}), tools=tools)


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "\n  a</parameter> 1\n", "\n  a</parameter> 1\n"),
        ({"type": "string"}, "null", "null"),
        ({"type": ["string", "null"]}, "null", None),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "12", "12"),
        ({"type": "string", "maxLength": 3}, "a\nb", "a\nb"),
        ({"type": "string", "pattern": "^a+$"}, '"aa"', "aa"),
        ({"type": "number"}, "1.5", 1.5),
        ({"type": "object"}, '{"b": [true]}', {"b": [True]}),
    ],
)
def test_an_xml_value_is_typed_by_its_schema(driver_of, schema, text, value):
    tools, call = [tool("set", {"a": schema}, ["a"])], as_xml("set", {"a": text})
    assert parse(driver_of("qwen3-coder"), call, tools=tools) == [("set", {"a": value})]
    assert admits(driver_of("qwen3-coder"), call, tools=tools)


@every_protocol
def test_any_split_parses_the_same(driver_of, family):
    chance, driver, with_calls = random.Random(family), driver_of(family), 0
    whole = [written(family, READ), written(family, RUN, READ), written(family, ("erase", {}))]
    scraps = [
        "<think>",
        "</think>",
        "[THINK]",
        "[/THINK]",
        "```",
        "```json\n",
        "\n",
        " ",
        "text",
        "é",
        "{",
        "<",
        "]",
        ",",
    ]
    for _ in range(60):
        parts = chance.choices(whole + scraps, [3] * len(whole) + [1] * len(scraps), k=chance.randint(1, 6))
        text = "".join(part[: chance.randint(1, len(part))] if chance.random() < 0.2 else part for part in parts)
        cuts = sorted(chance.choices(range(len(text) + 1), k=chance.randint(1, 20)))
        pieces = [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]
        cut_off = chance.random() < 0.5
        wanted = parse(driver, [text], cut_off)
        assert parse(driver, pieces, cut_off) == parse(driver, text, cut_off) == wanted, pieces
        with_calls += READ in wanted or RUN in wanted
    assert with_calls > 8
