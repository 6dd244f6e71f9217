import gzip
import json
import pickle
import zipfile

import pandas as pd
import pytest

import workbench as wb
from workbench.text.portions import portions_of

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
# In UTF-16 the last two have a line feed's bytes across two characters, in either byte order.
LINES = [
    "first line",
    "",
    "\ufeffनमस्ते दुनिया",
    "ไทย 🦉 مرحبا",
    "long " * 9,
    "\u0a05\u0100\u0a05",
    "end",
]


def read_in_portions(corpus, size):
    portions = portions_of(corpus, size)
    return len(portions), [text for each in portions for text in pickle.loads(pickle.dumps(each))]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_byte_ranges_read_as_the_whole_file_does(tmp_path, encoding, end):
    path = tmp_path / "lines.txt"
    path.write_bytes(f"\ufeff{end.join(LINES)}{end}\x1a".encode(encoding))
    corpus = wb.read_corpus(path)
    for size in (3, 40):
        count, texts = read_in_portions(corpus, size)
        assert count > 2
        assert texts == list(corpus) == list(filter(None, LINES))


@pytest.mark.parametrize(("encoding", "divided"), [("shift_jis", True), ("iso2022_jp", False)])
def test_an_encoding_with_state_goes_whole(tmp_path, encoding, divided):
    lines = ["日本語の表", "plain\rstray", "ソース"] * 3
    (path := tmp_path / "lines.txt").write_bytes("\n".join(lines).encode(encoding))
    count, texts = read_in_portions(wb.read_corpus(path, encoding=encoding), 7)
    assert (count > 1, texts) == (divided, lines)


def test_a_range_keeps_the_column_and_names_a_fault_by_its_line_in_the_file(tmp_path):
    rows = [{"id": i, "body": f"a\nlong row {i}"} for i in range(1100)] + [
        {"text": "x", "body": "y"}
    ]
    (path := tmp_path / "rows.jsonl").write_text("".join(f"{json.dumps(r)}\r\n" for r in rows))
    assert read_in_portions(wb.read_corpus(path), 10_000) == (5, [row["body"] for row in rows])
    path.write_bytes(path.read_bytes() + b"{broken\n")
    with pytest.raises(wb.WorkbenchError, match=r"Line 1,102 of 'rows\.jsonl' is not valid"):
        read_in_portions(wb.read_corpus(path), 10_000)


def test_other_files_go_whole_to_a_process_in_another_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    frame = pd.DataFrame({"text": ["one\ntwo", "three four five six"]})
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_parquet(folder / "b.parquet")
    frame.to_excel(folder / "c.xlsx", index=False)
    (folder / "d.txt.gz").write_bytes(gzip.compress(b"packed line\n" * 9))
    (folder / "e.txt").write_text("short")
    with zipfile.ZipFile(folder / "f.zip", "w") as archive:
        for number in range(60):
            archive.writestr(f"{number}.txt", f"member {number}\nand its second line\n")
    monkeypatch.chdir(tmp_path)
    corpus = wb.read_corpus("data")
    expected, sent = list(corpus), pickle.dumps(portions_of(corpus, 10))
    monkeypatch.chdir(folder)
    assert [text for portion in pickle.loads(sent) for text in portion] == expected
    assert len(pickle.loads(sent)) == 65
