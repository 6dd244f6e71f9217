"""The reading options reach every command, and shards count as the whole does."""

import io
import json
import shlex
import sys
from pathlib import Path

import pytest

import workbench as wb
from workbench.cli import main
from workbench.limits import Limits, limited
from workbench.text.options import ReadOptions
from workbench.text.samples import SAMPLES
from workbench.text.sources import Configured, Upload
from workbench.ui.widgets.corpus_picker import ChosenCorpus

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")

TEXTS = [text.replace('"', "").replace(",", "") for text in SAMPLES["english"].corpus()][:60]
TEXTS = [text.encode("ascii", "ignore").decode() + " привет" for text in TEXTS]
ROWS = [("body", "lang"), *((text, "ab"[i % 2]) for i, text in enumerate(TEXTS))]
CLEAN = "".join(f"{text},{group}\n" for text, group in ROWS).encode()
# Nothing could detect all of this.
ODD = "".join(["title~page\n", *(f"{text}~{group}\n" for text, group in ROWS)]).encode("cp866")
OPTIONS = ReadOptions(format="csv", encoding="cp866", separator="~", header_line=2)


@pytest.fixture(scope="module")
def encoder():
    return wb.train(TEXTS, 200)


@pytest.fixture
def run(encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    wb.save(encoder, "v.json")

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        return stopped.value.code, *capsys.readouterr()

    return run


def written():
    if Path("out.json").exists():
        return wb.load("out.json").fingerprint
    return [path.read_bytes() for path in map(Path, ("out.csv", "out.jsonl")) if path.exists()]


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("train --size=200 --group=lang -o out.json", None),
        ("count -o out.csv", None),
        ("sweep --sizes=200 --group=lang", None),
        ("encode v.json", None),
        ("batch v.json --label-column=lang -o out.jsonl", None),
        ("compare v.json --group=lang", "--corpus"),
        ("review v.json --group=lang", "--corpus"),
        ("edit v.json --shrink-to=190", "--corpus"),
        ("diff v.json 'Sample: English'", "--corpus"),
        ("export v.json --format=csv -o out.csv", "--corpus"),
    ],
)
def test_an_odd_table_with_its_options_reads_as_a_clean_one(run, command, flag):
    Path("clean.csv").write_bytes(CLEAN)
    Path("odd one.dat").write_bytes(ODD)

    def outcome(source, stdin=b""):
        words = ChosenCorpus("", None, (source,), "body").command_words(flag)
        status, out, err = run(*shlex.split(command), *words, stdin=stdin)
        assert status == 0, err
        return out, written()

    expected = outcome("clean.csv")
    assert outcome(Configured(Upload("odd one.dat", b""), OPTIONS)) == expected
    assert outcome(Configured("-", OPTIONS), ODD) == expected


@pytest.mark.parametrize("algorithm", ["subword", "compact"])
def test_the_counts_of_shards_train_as_the_text_does(run, algorithm):
    Path("counts").mkdir()
    Path("text").mkdir()
    for shard in range(3):
        text = "\n".join(TEXTS[shard::3]).encode()
        Path(f"text/{shard}.txt").write_bytes(text)
        assert run("count", "-", "-o", f"counts/{shard}.csv", stdin=text)[0] == 0
    expected = wb.train(TEXTS, 300, algorithm).token_strings
    for sources in (["counts"], ["text/*.txt"], ["counts/[01].csv", "text/2.txt"]):
        status, _, err = run(
            "train", *sources, "--size=300", f"--algorithm={algorithm}", "-oo.json"
        )
        assert status == 0, err
        assert wb.load("o.json").token_strings == expected


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("count text -o text/a.txt", "also an input"),
        ("count text/*.txt -o text/a.txt", "also an input"),
        ("count - - -o c.csv", "only once"),
        ("count text --encoding=klingon -o c.csv", "--encoding"),
        ("review v.json --sheet=1", "--corpus"),
        ("export v.json --column=a -o o.json", "--column names a column"),
        ("diff v.json v.json --column=a", "--column names a column"),
        ("train text --size=501 --algorithm=bpe -o o.json", "limit of 500"),
    ],
)
def test_refusals(run, command, said):
    Path("text").mkdir()
    Path("text/a.txt").write_text("kept")
    with limited(Limits(vocabulary_size=500)):
        status, _, err = run(*command.split())
    assert (status, Path("text/a.txt").read_text()) == (2, "kept")
    assert said in err


@pytest.mark.parametrize("named", [[], ["--column=what they wrote to us"]])
@pytest.mark.parametrize(
    "command",
    [
        "train --size=200 --group=tongue -o out.json",
        "compare v.json --group=tongue --corpus",
        "review v.json --group=tongue --corpus",
        "batch v.json --label-column=tongue -o out.jsonl",
    ],
)
def test_any_column_that_is_named_shows_the_header(run, command, named):
    # The long name looks like data, and only the named columns say that it is not.
    table = CLEAN.replace(b"body,lang", b"what they wrote to us,tongue")
    for name in "t.csv", "t.txt":
        Path(name).write_bytes(table)

    def outcome(*words):
        status, out, err = run(*command.split(), *words, *named, stdin=table)
        assert status == 0, err
        return out, written()

    assert (
        outcome("t.csv") == outcome("t.txt") == outcome("-") == outcome("t.csv", "--header-line=1")
    )


def test_compare_groups_tables_whose_other_columns_differ(run):
    Path("a.csv").write_text("text,lang,id\nred fox,en,1\n")
    Path("b.csv").write_text("Lang,Text\nde,roter Fuchs\n")
    status, out, _ = run("compare", "v.json", "--corpus=?.csv", "--group=lang", "--json")
    assert status == 0
    assert [row["group"] for row in json.loads(out)["groups"]] == ["en", "de"]
