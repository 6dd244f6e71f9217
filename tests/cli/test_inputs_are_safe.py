"""No command writes over what it reads, or reads a table as something that it is not."""

import pytest

import workbench as wb
from workbench.cli import main
from workbench.text.sources import Upload

SAMPLE = "Sample: English"
ROWS = '{"text": "one two"}\n{"text": "three four"}\n'


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", SAMPLE, "--format=native", "--corpus=d/a.json", "-o", "d/a.json"],
        ["edit", SAMPLE, "--extend-by=5", "--corpus=d", "-o", "d/a.json"],
        ["batch", SAMPLE, "d/*.jsonl", "-o", "d/a.jsonl"],
        ["review", SAMPLE, "--corpus=d", "--report=d/a.html"],
        ["train", "d", "--size=50", "-o", "d/a.json"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_an_output_that_is_an_input_is_refused(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d").mkdir()
    for name in ("a.json", "a.jsonl", "a.html"):
        (tmp_path / "d" / name).write_text(ROWS)
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == 2
    assert [path.read_text() for path in (tmp_path / "d").iterdir()] == [ROWS] * 3


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
@pytest.mark.parametrize(
    ("table", "settings", "words"),
    [
        (
            Upload("t.jsonl", b'{"tokens": ["EU", "rejects", "it"], "tags": [3, 0]}\n'),
            {"column": "tokens", "tag_column": "tags"},
            "3 words.* 2 tags",
        ),
        (
            Upload("t.csv", b"question,context\nWhy?,Because the river rose in the night.\n"),
            {"pair_column": "context"},
            "column of the first text",
        ),
    ],
)
def test_a_table_that_would_be_misread_is_refused(table, settings, words, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.save_batches(wb.train(["a b"], 8, "word"), table, tmp_path / "a.npz", **settings)
