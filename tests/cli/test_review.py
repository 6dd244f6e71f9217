import json
import re
import shlex
import subprocess
import sys

import pyarrow as pa
import pytest
import yaml

import workbench as wb
from tests.material import ROOT
from tests.shell import commands_in
from workbench.cli import main
from workbench.tokenizers.samples import sample_vocabulary

SAMPLE = "Sample: English"
TEXTS = ["good day", "buenos días \x1b[2J🦉"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(f"lang,say\nen,{TEXTS[0]}\nes,{TEXTS[1]}\n", encoding="utf-8")

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["review", *arguments])
        return stopped.value.code, *capsys.readouterr()

    return run


def test_json_agrees_with_the_library_and_its_command_reproduces_it(run, tmp_path):
    options = ["--corpus=t.csv", "--column=say", "--group=lang", "--threshold=longest-word=5"]
    status, out, _ = run(SAMPLE, *options, "--json", "--report=r.html")
    record = json.loads(out)
    assert (status, record["metrics"]) == (0, wb.review(sample_vocabulary(SAMPLE), TEXTS).metrics)
    assert record["thresholds"]["longest_word"] == 5
    assert run(*shlex.split(record["command"])[2:], "--json")[1] == out
    assert record["corpus"]["fingerprint"] in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_manuals_ci_job_fails_only_on_what_is_new(run, tmp_path):
    manual = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])["jobs"]["tokenizer"]
    (gate,) = commands_in("\n".join(step.get("run", "") for step in job["steps"]))
    *accept, _, baseline = shlex.split(re.search("^workbench .* > .*", manual, re.M)[0])
    languages = wb.read_corpus(ROOT / "sample_corpora" / "parallel.csv", column="text")
    (tmp_path / "held-out.txt").write_text("\n".join(languages), encoding="utf-8")
    english = sample_vocabulary(SAMPLE)
    wb.export(english, "tokenizer.json", "native")
    assert run(*accept[2:], "--fail-on=error")[0] == 1
    (tmp_path / baseline).write_text(run(*accept[2:])[1], encoding="utf-8")

    status, out, _ = run(*gate[2:])
    report = (tmp_path / "review.md").read_text(encoding="utf-8")
    assert (status, out.split(".")[0], "Accepted warning" in out) == (0, "Passed", True)
    assert f"**{out.splitlines()[0]}**" in report
    sections = ["Decision", "Grades", "Reference tokenizers", "Chat template", "Export", "Findings"]
    assert re.findall("^## (.*)", report, re.M) == sections
    assert ("| Mistral | 131,072 |" in report, len(report) < 6000) == (True, True)

    leaking = wb.edit(english, add_words=["AKIAEXAMPLEEXAMPLEAB"]).encoder
    wb.export(leaking, "tokenizer.json", "native")
    status, out, _ = run(*gate[2:-2])
    assert (status, re.findall("Fails: (.*)", out)) == (
        1,
        ["It has 1 new or worse warning: sensitive."],
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces ulimit -v.")
def test_a_report_under_a_cap_on_address_space_says_why_it_has_no_charts(tmp_path):
    report = tmp_path / "r.html"
    command = shlex.join(
        [
            sys.executable,
            "-m",
            "workbench",
            "review",
            SAMPLE,
            f"--report={report}",
            f"--reference={SAMPLE}",
        ]
    )
    done = subprocess.run(f"ulimit -v 8000000; {command}", shell=True, capture_output=True)
    assert (done.returncode, done.stderr.count(b"ulimit -v")) == (0, 1)
    assert "ulimit -v" in report.read_text(encoding="utf-8")


def test_fail_on_sets_the_status(run, tmp_path):
    entries = [*sample_vocabulary(SAMPLE).token_strings, "the_"]
    (tmp_path / "twice.subwords").write_text("".join(f"'{e}'\n" for e in entries), encoding="utf-8")
    status, out, _ = run("twice.subwords", "--fail-on=error")
    assert (status, "Error: Duplicate" in out, "Skipped checks" in out) == (1, True, True)
    assert run("twice.subwords")[0] == run(SAMPLE, "--fail-on=error")[0] == 0
    status, out, _ = run(SAMPLE, "--corpus=t.csv", "--column=say", "--fail-on=error")
    assert (status, "Nothing could be graded" in out) == (1, True)


def test_control_codes_do_not_reach_the_terminal(run, tmp_path):
    (tmp_path / "t.txt").write_text(f"{TEXTS[1]}\n" * 100, encoding="utf-8")
    status, out, _ = run(SAMPLE, "--corpus=t.txt")
    assert (status, "\x1b" in out, "\\x1b" in out) == (0, False, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--group=lang"], "--corpus"),
        (["--corpus=t.csv", "--group=nope"], "'nope'"),
        (["--threshold=nope=1"], "no threshold 'nope'"),
        (["--threshold=longest_word=many"], "'many'"),
        (["--threshold=longest_word=-1"], "-1"),
        (["--fail-on=fatal"], "'fatal'"),
        (["--baseline=t.csv", "--corpus=missing.txt"], "Write a new one"),
        (["--baseline=missing.json"], "Write a new one"),
        (["--reference=no such model"], "'no such model'"),
        (["--report=t.csv"], ".html"),
        (["--corpus=a.html", "--report=./a.html"], "replace the input"),
        (["--report=nowhere/r.html"], "Cannot write"),
    ],
)
def test_bad_input_is_one_line(run, options, cause):
    status, out, err = run(SAMPLE, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_shards_are_graded_by_their_nested_language_and_a_log_ends_with_why(run, tmp_path):
    rows = wb.read_table(ROOT / "sample_corpora" / "parallel.csv").to_dict("records")
    (tmp_path / "data").mkdir()
    for part in range(2):
        with pa.CompressedOutputStream(f"data/{part}.jsonl.zst", "zstd") as file:
            for row in rows[part::2]:
                record = {"text": row["text"], "metadata": {"language": row["language"]}}
                file.write(f"{json.dumps(record)}\n".encode())
    status, out, err = run(SAMPLE, "--corpus=data", "--fail-on=error", "--json")
    record = json.loads(out)
    assert {p["text"].strip("'") for p in record["fitness"]} == {r["language"] for r in rows}
    *_, reasons, remedy = err.splitlines()
    assert (status, reasons) == (1, f"Failed. {' '.join(record['failures'])}")
    assert "--baseline" in remedy


def test_a_tokenizer_from_another_machine_may_be_graded_too_well(run, tmp_path, monkeypatch):
    texts = list(wb.read_corpus(ROOT / "sample_corpora" / "english.txt"))[:60]
    wb.save(wb.train(texts[:50], 400), "mine.json")
    (tmp_path / "grown.txt").write_text("\n".join(texts), encoding="utf-8")
    assert "no record" not in run("mine.json", "--corpus=grown.txt")[1]
    monkeypatch.setenv("WORKBENCH_STATE", str(tmp_path / "elsewhere"))
    assert "no record of its training text" in run("mine.json", "--corpus=grown.txt")[1]
    assert "no record" not in run(SAMPLE, "--corpus=grown.txt")[1]
