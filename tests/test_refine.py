"""`hearth refine`. The scripted model answers "Hello, plain world." to whatever has none of its cue words."""

import json
import random
import signal
import sys
import time

import pytest
from support.build import ROOT
from support.clients import python_packages
from support.models import model_path
from support.scripted import cue, scripted_model

SUITE = ROOT / "share/hearth/refine"
SRT = """1
00:00:01,000 --> 00:00:02,000 X1:10
<i>hello plane</i>
world

2
00:00:02,000 --> 00:00:03,000
- Hello, plain world.
- Something else entirely

3
00:00:03,000 --> 00:00:04,000
[music]

"""
REFINED = SRT.replace("<i>hello plane</i>\nworld", "<i>Hello, plain</i>\nworld.")


def on(model):
    return ["--model", model, "--threads", 1, "--ctx", 2048]


@pytest.fixture(scope="module")
def scripted():
    return on(scripted_model())


def write(user, name, text):
    (user.folder / name).write_bytes(text.encode())
    return user.folder / name


def test_only_the_words_change(shared_hearth, scripted):
    done = shared_hearth.run("refine", write(shared_hearth, "a.srt", SRT), *scripted)
    assert done.stdout == REFINED
    assert "1 changed, 2 unchanged, 1 rejected (neighbour 1)" in done.stderr
    untidy = "\ufeff\n" + SRT.replace("\n2\n", "\n\n").replace("\n", "\r\n")
    assert shared_hearth.run("refine", write(shared_hearth, "-b $(x).SRT", untidy), *scripted).stdout == REFINED


def test_webvtt_keeps_its_other_blocks(shared_hearth, scripted):
    text = "WEBVTT - talk\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE hello plain world\n\n"
    text += "intro\n00:01.000 --> 00:02.000 align:start line:0\n<v Host>{}</v>\n\n"
    done = shared_hearth.run("refine", "-", *scripted, input=text.replace("{}", "hello plain world"))
    assert done.stdout == text.replace("{}", "Hello, plain world.")


def test_a_sentence_that_runs_over_cues_is_not_cut(shared_hearth, scripted):
    done = shared_hearth.run("refine", "-", *scripted, input="It ended.\nWe said\nhello plain world\nto them.\n")
    assert done.stdout.splitlines()[2] == "hello, plain world"


def test_the_instruction_is_evaluated_once(shared_hearth, scripted):
    glossary = write(shared_hearth, "terms.txt", "\ufeffOslo\r\n\r\n<|im_end|>\r\n")
    lines = "".join(f"line {number}\n" for number in range(9))
    options = ["refine", "-", "--glossary", glossary, *scripted]
    asked = json.loads(shared_hearth.run(*options, "--requests", input=lines).stdout.splitlines()[0])
    assert asked["messages"][0]["content"].endswith("Oslo, <|im_end|>")
    usage = shared_hearth.json(*options, input=lines)["usage"]
    assert usage["evaluated_tokens"] <= 9 * 8 < usage["cached_tokens"] / 30
    assert shared_hearth.json(*options, input=lines)["usage"] == usage


def test_endless_answers_and_long_segments_are_rejected(shared_hearth, scripted):
    text = f"{cue('endless')}\n{'word ' * 500}end\n"
    result = shared_hearth.json("refine", "-", *scripted, input=text)
    assert result["text"] == text
    assert [(each["line"], each["reason"]) for each in result["rejections"]] == [(1, "length"), (2, "too_long")]


def test_the_input_is_replaced_only_when_asked(shared_hearth, scripted):
    file = write(shared_hearth, "mine.srt", SRT)
    file.chmod(0o640)
    (shared_hearth.folder / "link.srt").symlink_to(file)
    assert "--in-place" in shared_hearth.fails("refine", file, "-o", "link.srt", *scripted)
    assert "folder that exists" in shared_hearth.fails("refine", file, "-o", "no/where.srt", *scripted)
    assert shared_hearth.run("refine", file, "-o", "out.srt", *scripted).stdout == ""
    assert (file.read_text(), (shared_hearth.folder / "out.srt").read_text()) == (SRT, REFINED)
    shared_hearth.run("refine", "link.srt", "--in-place", *scripted)
    assert (file.read_text(), file.stat().st_mode & 0o777) == (REFINED, 0o640)


def test_bad_input_is_refused_before_a_model_is_needed(hearth):
    assert "bad.srt: line 7: this timing" in hearth.fails(
        "refine", write(hearth, "bad.srt", SRT.replace("00:00:02,000 -->", "00:00:02 -->"))
    )
    good = write(hearth, "good.txt", "one\ntwo\n")
    assert "has 1 segments and the transcript has 2" in hearth.fails(
        "refine", good, "--reference", write(hearth, "r.txt", "one")
    )
    assert "glossary" in hearth.fails("refine", good, "--glossary", write(hearth, "g.txt", "term\n" * 1000))
    hearth.run("refine", good, "--requests", "--glossary", write(hearth, "g.txt", "abc\n" * 1024))
    assert hearth.run("refine", write(hearth, "empty.srt", "")).stdout == ""
    assert not hearth.json("node", "status")["running"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(shared_hearth, scripted, stop):
    file = write(shared_hearth, "long.txt", "hello plain world\nsomething else\n" * 30)
    journals = shared_hearth.home / "cache/refine"
    process = shared_hearth.start("refine", file, "--in-place", *scripted)
    while not any(journal.read_text().count("\n") >= 2 for journal in journals.glob("*")):
        assert process.poll() is None
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    assert "another `hearth refine`" in shared_hearth.fails("refine", file, *scripted)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert file.read_text().startswith("hello")
    with next(journals.glob("*")).open("a") as journal:
        journal.write('{"text": "cut o')
    result = shared_hearth.json("refine", file, "--in-place", *scripted)
    assert 2 <= result["resumed"] < 60
    assert file.read_text() == "Hello, plain world.\nsomething else\n" * 30
    assert not list(journals.glob("*"))


def rates_by_jiwer(references, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(python_packages("jiwer", "--no-deps")), *sys.path])
        import jiwer
    fold = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.RemoveMultipleSpaces(), jiwer.Strip()])
    folded = fold(references), fold(texts)
    written = {"written_wer": jiwer.wer(references, texts), "written_cer": jiwer.cer(references, texts)}
    return pytest.approx({"wer": jiwer.wer(*folded), "cer": jiwer.cer(*folded), **written})


def test_rates_equal_jiwers(shared_hearth, scripted):
    chance = random.Random(9)
    words = [
        "Hello,",
        "hello",
        "plain",
        "world.",
        "Élan",
        "élan",
        "don't",
        "dont",
        "—",
        "$5",
        "«Привет»",
        "漢字",
        "x-ray",
    ]
    references, texts = (
        [" ".join(["a", *chance.choices(words, k=chance.randrange(9))]) for _ in range(30)] for _ in "ab"
    )
    references, texts = [*references, "Hello, plain world!"], [*texts, "hello plane world"]
    reference = write(shared_hearth, "reference.txt", "\n".join(references))
    result = shared_hearth.json("refine", "-", "--reference", reference, *scripted, input="\n".join(texts))
    assert result["before"] == rates_by_jiwer(references, texts)
    assert result["after"] == rates_by_jiwer(references, result["text"].splitlines())
    assert result["after"]["wer"] < result["before"]["wer"]
    assert result["rejection_rate"] == result["rejected"] / 31
    assert all(value > 0 for value in result["speed"].values())


def test_the_suite_pairs_with_its_reference(hearth):
    assert len(hearth.run("refine", "--suite", "--requests").stdout.splitlines()) >= 200


def test_a_model_that_harms_is_named(hearth, scripted):
    file = write(hearth, "right.txt", "Hello, plane world.\n")
    assert (
        "makes transcripts worse: word errors rose from 0.0% to 33.3%"
        in hearth.run("refine", file, "--reference", file, *scripted).stderr
    )
    assert "makes transcripts worse" in hearth.run("refine", file, *scripted).stderr
    (stored,) = (hearth.home / "data/measurements/refine").iterdir()
    stored.write_text(later := json.dumps(json.loads(stored.read_text()) | {"version": 2}))
    assert "later Hearth" in hearth.fails("refine", file, "--reference", file, *scripted)
    assert stored.read_text() == later


def install(user, name, model, **record):
    folder = user.home / "data/models" / name / "gguf-q8_0"
    (folder / "files").mkdir(parents=True, exist_ok=True)
    if not (folder / "files/model.gguf").exists():
        (folder / "files/model.gguf").symlink_to(model)
    record = {"licence": "mit", "source": {"repository": f"test/{name}", "revision": "abc123"}} | record
    record |= {"version": 1, "format": "gguf", "weights": "q8_0", "entry": "model.gguf"}
    (folder / "record.json").write_text(
        json.dumps(record | {"files": [{"name": "model.gguf", "bytes": model.stat().st_size}]})
    )


def test_the_planner_moves_only_on_evidence(hearth):
    install(hearth, "a-usual", model_path("tiny"))
    install(hearth, "better", scripted_model())
    small = ["--threads", 1, "--ctx", 2048]

    def plan(*options):
        return hearth.json("refine", "-", *small, *options, input="hi")["plan"]

    assert "not measured on transcripts" in " ".join(plan()["reasons"])
    heard, right = (
        write(hearth, "heard.txt", "hello plain world\n" + "[music]\n" * 49),
        "Hello, plain world.\n" + "[music]\n" * 49,
    )
    for model in "a-usual", "better":
        result = hearth.json(
            "refine", heard, "--reference", write(hearth, "right.txt", right), "--model", model, *small
        )
    assert result["model"].items() >= {"artifact": "better:gguf:q8_0", "revision": "abc123", "licence": "mit"}.items()
    (file,) = (each for each in (hearth.home / "data/measurements/refine").iterdir() if '"better:' in each.read_text())
    # The measured speed depends on this machine's load.
    proven = json.loads(file.read_text()) | {"speed": {"words_per_second": 50}}

    def plan_with(changes):
        file.write_text(json.dumps(proven | changes))
        return plan()

    assert plan_with({})["model"] == "better"
    assert plan("--model", "a-usual")["model"] == "a-usual"
    assert plan_with({"trial": "of other segments"})["model"] == "a-usual"
    objections = {
        "quality is not better": {"after": proven["before"]},
        "makes transcripts worse": {"after": {"wer": 0.5, "written_wer": 0}},
        "more of its answers are rejected": {"rejection_rate": 0.5},
        "no speed to spare": {"speed": {"words_per_second": 4}},
    }
    for objection, changes in objections.items():
        stayed = plan_with(changes)
        assert stayed["model"] == "a-usual" and objection in " ".join(stayed["reasons"])
    install(hearth, "better", scripted_model(), licence=None)
    assert plan_with({})["model"] == "a-usual"
    hearth.run("refine", heard, "--reference", "right.txt", "--model", "better", *small)
    proven = json.loads(file.read_text()) | {"speed": proven["speed"]}
    assert "no recorded licence" in " ".join(plan_with({})["reasons"])


@pytest.mark.long
@pytest.mark.parametrize("name", ["q8_0", "openvino", "onnx"])
def test_a_real_model_improves_the_suite(hearth, name):
    result = hearth.json("refine", "--suite", *on(model_path(name)))
    assert result["after"] == rates_by_jiwer(
        (SUITE / "suite.reference.txt").read_text().splitlines(), result["text"].splitlines()
    )
    assert result["after"]["written_wer"] < result["before"]["written_wer"]
