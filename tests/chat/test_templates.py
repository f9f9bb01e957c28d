"""MiniJinja against Python's Jinja2, and its limits."""

import datetime
import functools
import json
import random

import jinja2
import jinja2.sandbox
import pytest
from support.chat import BOS, EOS, FAMILIES, TOOLS, Driver, calling, result, says, template_of, tool

SCRAPS = [
    "word",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "é",
    "日本語",
    "🙂",
    '"',
    "'",
    "\\",
    "<a>",
    "[1]",
    "&",
    "{{ x }}",
    "𓀼𓂁",
]
ODD_TOOL = tool(
    "zoom",
    {"by": {"type": ["number", "null"], "default": None, "maximum": 2.5}, "on": {"type": "boolean", "default": True}},
    additionalProperties=False,
)


def today(form):
    return datetime.date.today().strftime(form)


@functools.cache
def compiled_by_jinja2(source):
    def refuse(message):
        raise jinja2.TemplateError(message)

    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
    environment.globals.update(raise_exception=refuse, strftime_now=today)
    return environment.from_string(source)


def expected(source, variables):
    try:
        return compiled_by_jinja2(source).render(variables)
    except jinja2.TemplateError:
        return None


def any_text(chance):
    return "".join(chance.choices(SCRAPS, k=chance.randint(0, 4))) + "x" + chance.choice(["", " ", "\n"])


def any_conversation(chance, system, calls):
    messages = [says("system", any_text(chance))] if system else []
    for _ in range(chance.randint(0, 3)):
        messages.append(says("user", any_text(chance)))
        if calls and chance.random() < 0.6:
            arguments = {"path": any_text(chance), "line": 3, "more": [1.5, None, {"a": True}], "on": False}
            messages += [calling(("read", arguments)), result(any_text(chance))]
        reasoning = {"reasoning_content": any_text(chance)} if chance.random() < 0.3 else {}
        messages.append(says("assistant", any_text(chance), **reasoning))
    return [*messages, says("user", any_text(chance))]


def variables_of(messages, tools, opens_turn=True):
    return {
        "messages": messages,
        "tools": tools,
        "add_generation_prompt": opens_turn,
        "bos_token": BOS,
        "eos_token": EOS,
        "date_string": today("%d %b %Y"),
    }


@pytest.mark.parametrize("family", FAMILIES)
def test_renders_and_refuses_as_jinja2_does(open_driver, family):
    chance, source, rendered = random.Random(family), template_of(family), 0
    for _ in range(30):
        tools = chance.choice([None, TOOLS, [ODD_TOOL]])
        messages = any_conversation(chance, chance.random() < 0.5, tools)
        variables = variables_of(messages[: chance.randint(1, 12)], tools, chance.random() < 0.8)
        if chance.random() < 0.5:
            variables["enable_thinking"] = chance.random() < 0.5
        answer = open_driver().attempt("render", template=source, variables=variables)
        assert answer["text"] == expected(source, variables), answer
        rendered += answer["text"] is not None
    assert rendered >= 5


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prompt_is_what_jinja2_writes(driver_of, family):
    """Shielding leaves no trace, wherever the template can take the conversation as it is."""
    chance = random.Random(family)
    for _ in range(15):
        tools = chance.choice([None, TOOLS]) if family.startswith(("qwen", "llama", "ministral")) else None
        messages = any_conversation(chance, family not in ("gemma2", "nemo") and chance.random() < 0.5, tools)
        wanted = expected(template_of(family), variables_of(messages, tools))
        assert driver_of(family).prompt(messages, tools=tools)["text"] == wanted


@pytest.mark.parametrize(
    "source",
    [
        "{{ v | tojson(indent=2, sort_keys=true) }}{{ v | tojson(separators=(',', ':'), ensure_ascii=false) }}",
        "{{ v }} {{ v.z | string }} {{ none }} {{ true }}",
        "{{ none is iterable }} {{ 'a' is sequence }} {{ v is sequence }} {{ strftime_now('%A %d %B %Y, %H:%M') }}",
    ],
)
def test_python_habits(open_driver, source):
    variables = {"v": {"z": [1, 2.0, "it's", {}], "a": [], "é": '\x01"<'}}
    assert open_driver().call("render", template=source, variables=variables)["text"] == expected(source, variables)


@pytest.mark.parametrize("hours", [-12, 12])
def test_the_date_is_the_local_one(tmp_path, monkeypatch, hours):
    def there():
        return datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=hours))).strftime("%F 00:00")

    monkeypatch.setenv("TZ", f"LOCAL{-hours}")
    with Driver(tmp_path) as driver:
        before = there()
        text = driver.call("render", template="{{ strftime_now('%F %R') }}", variables={})["text"]
    assert text in (before, there())


def test_generation_tags_change_nothing(open_driver):
    source = "a {%- generation -%} b {% endgeneration %}c"
    assert open_driver().call("render", template=source, variables={})["text"] == "ab c"


def repeated(count, start, step, ending=""):
    loop = f"{{% for _ in range({count}) %}}{{% set n.v = {step} %}}{{% endfor %}}"
    return f"{{% set n = namespace(v={start}) %}}{loop}{ending}"


RUNAWAYS = {
    "loops": "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "huge string": "{{ 'x' * 99999999 }}",
    "large output": "{{ 'x' * 9999999 }}",
    "doubling": repeated(60, "'xx'", "n.v ~ n.v"),
    "shared lists": repeated(60, "[1]", "[n.v, n.v]", "{{ n.v | tojson }}"),
    "shared lists as text": repeated(60, "[1]", "[n.v, n.v]", "{{ n.v }}"),
    "compared lists": repeated(60, "[[1], [1]]", "[[n.v[0], n.v[0]], [n.v[1], n.v[1]]]", "{{ n.v[0] == n.v[1] }}"),
    "deep lists": repeated(90000, "[]", "[n.v]", "{{ n.v | tojson }}"),
    "deep lists as text": repeated(90000, "[]", "[n.v]", "{{ n.v }}{{ raise_exception('end') }}"),
    "recursion": "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "padding": "{{ 'x' | indent(99999999999, true) }}",
    "deep source": "{{" + "(" * 50000 + "1" + ")" * 50000 + "}}",
    "long sum": "{{ 1" + "+a" * 10000 + "}}",
    "long source": "x" * 300000,
    "files": "{% include 'model.gguf' %}",
    "malformed": "{% for %}",
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_template_is_stopped(tmp_path, name):
    with Driver(tmp_path) as driver:
        assert "chat template" in driver.attempt("render", template=RUNAWAYS[name], variables={})["error"]["message"]
