import bz2
import datetime
import gzip
import io
import json
import lzma
import random
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from workbench.batches.records import RecordFile
from workbench.errors import WorkbenchError, collect_notices
from workbench.limits import Limits, current_limits, limited
from workbench.text.corpus import read_corpus, read_table, text_blocks
from workbench.text.options import Reading, ReadOptions
from workbench.text.sources import Configured, Upload
from workbench.text.survey import survey

pytestmark = pytest.mark.filterwarnings("ignore::workbench.errors.WorkbenchWarning")
TEXTS = ["café, “au lait”", "NA", "007", "null"]
RECORDS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]


def read(name, content, **options):
    return list(read_corpus(Upload(name, content), **options))


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


FRAME = pd.DataFrame(RECORDS)
LINES = "\n".join(TEXTS)
JSONL = "\n".join(map(json.dumps, RECORDS)).encode()
FILES = {
    "a.txt": LINES.encode(),
    "wide.txt": LINES.encode("utf-16"),
    "a.csv": FRAME.to_csv(index=False).encode(),
    "a.tsv": FRAME.to_csv(index=False, sep="\t").encode("cp1252"),
    "a.jsonl": JSONL,
    "a.json": json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}).encode(),
    "columns.json": FRAME.to_json().encode(),
    "split.json": FRAME.to_json(orient="split").encode(),
    "lines.json": JSONL,
    "a.parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "a.xlsx": zipped(parts_of(workbook(One=[["Report"], [], ["id", " Text"], *enumerate(TEXTS)]))),
    "a.jsonl.gz": gzip.compress(JSONL, mtime=0),
    "a.txt.bz2": bz2.compress(LINES.encode()),
    "a.txt.xz": lzma.compress(LINES.encode()),
}
FILES["a.zip"] = zipped({"in/a.parquet": FILES["a.parquet"], "__MACOSX/._a": b"\0"})


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_documents(name, tmp_path):
    (path := tmp_path / name).write_bytes(FILES[name])
    assert list(read_corpus(path)) == TEXTS
    assert [record.text for record in RecordFile(path, None, [None] * 3)] == TEXTS
    column = None if ".txt" in name else "text"
    assert [text for block in text_blocks(path, column) for text in block] == TEXTS


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl.gz", "a.parquet", "a.xlsx", "a.zip"])
def test_content_tells_the_format_of_standard_input(name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert list(read_corpus("-")) == TEXTS


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_result_or_a_one_line_refusal(name):
    chance = random.Random(name)

    def damaged(content):
        content = bytearray(content)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.choice([0, 1, 1, 1, 9, 999])] = chance.randbytes(1)
        return bytes(content)

    for _ in range(80):
        content = damaged(FILES[name])
        if name == "a.xlsx" and chance.random() < 0.7:
            parts = parts_of(FILES[name])
            part = chance.choice([part for part in parts if part.startswith("xl/")])
            content = zipped({**parts, part: damaged(parts[part])})
        try:
            outcome = "".join(read(name, content)).encode()
        except WorkbenchError as error:
            outcome = str(error)
        assert isinstance(outcome, bytes) or "\n" not in outcome


SAMPLES = {
    "cp1252": "Le garçon naïve de Málaga\nMüller’s señor costs 5 €",
    "mac-roman": "Le garçon a déjà mangé à côté\nde la fenêtre, c’est très bien",
    "cp1250": "Zażółć gęślą jaźń\nPchnąć w tę łódź jeża",
    "iso8859-2": (
        "Včera jsme se dlouho procházeli městem.\nPotom začalo pršet a všichni už šli domů."
    ),
    "cp1254": "Pijamalı hasta yağız\nşoföre çabucak güvendi",
    "cp1251": "Вчера мы долго гуляли по старому городу.\nПотом пошёл дождь, и все вернулись домой.",
    "cp932": "今日は天気がいいので、公園へ散歩に行きました。\n明日は雨が降るそうです。",
    "gb18030": "今天天气很好，我们一起去公园散步。\n他说这个问题不是很大，可以在会上讨论。",
    "cp874": "วันนี้อากาศดีมาก\nเราไปเดินเล่นที่สวน",
    "cp1256": "مرحبا بالعالم\nكيف حالك اليوم",
    "iso2022_jp": "今日は天気がいい\n明日は雨",
    "utf-16-le": "नमस्ते दुनिया\nयह एक परीक्षण है",
    "utf-16-be": "Łódź and\n今天",
    "utf-32-le": "Łódź and\n今天",
}


@pytest.mark.parametrize("encoding", SAMPLES)
def test_a_guessed_encoding_is_right_and_announced(encoding):
    with collect_notices() as notices:
        assert read("a.txt", SAMPLES[encoding].encode(encoding)) == SAMPLES[encoding].split("\n")
    assert "guess" in notices[0]


@pytest.mark.parametrize("text", ["don’t stop", "Straße", "El niño"])
def test_a_few_western_words_are_not_taken_for_a_rare_code_page(text):
    with collect_notices():
        assert read("a.txt", f"{text}\n".encode("cp1252")) == [text]


def test_an_encoding_is_told_after_a_long_stretch_of_ascii():
    content = b"plain words\n" * 30_000 + SAMPLES["cp1251"].encode("cp1251")
    assert read("a.txt", content)[-2:] == SAMPLES["cp1251"].split("\n")


@pytest.mark.parametrize("text", ["1+AGE-2 ~{abcd~}", "\x1b[31mred\x01\x02", "नमस्ते สวัสดี 👩‍🔬"])
def test_utf8_is_never_guessed_at(text):
    with collect_notices() as notices:
        assert read("a.txt", text.encode()) == [text]
    assert not notices


def test_a_doubtful_encoding_is_announced_until_it_is_named():
    with collect_notices() as notices:
        read("a.txt", "да\n".encode("koi8-r"))
    assert "a guess. If wrong, give encoding=" in notices[0]
    assert read("a.txt", "да\n".encode("koi8-r"), encoding="KOI8-R") == ["да"]
    assert read("a.txt", "éé".encode() + b"\xff", encoding="utf-8-replace") == ["éé\ufffd"]


@pytest.mark.parametrize(
    ("content", "documents", "notice"),
    [
        (b"Report, May\n\nid;text;n\n1;a;2\n;;\n2;b;3", ["a", "b"], "line 3"),
        (b"Report\n\ntext\na\nb", ["a", "b"], "line 3"),
        (b'id, text\n1, "a, b"', ["a, b"], "column 'text'"),
        (b"1,red fox\n2,red hen\n", ["red fox", "red hen"], "no header"),
        (b"red fox\nred hen\n", ["red hen"], "'red fox'"),
        (b'id\ttext\n1\t"a" b\n2\t"c\n3\t"d"', ['"a" b', '"c', '"d"'], "column 'text'"),
        (b'id\ttext\n1\t"a\nb"\n2\t"""c"""', ["a\nb", '"c"'], "column 'text'"),
        (b"id,text\n1,a\nid,text\n2,b", ["a", "b"], "repeat"),
    ],
)
def test_untidy_tables(content, documents, notice):
    with collect_notices() as notices:
        assert read("a.csv", content) == documents
    assert notice in " ".join(notices)


def test_options_travel_with_their_source():
    own = Configured(Upload("a", b"x:red fox\ny:hen"), ReadOptions(separator=":", header_line=0))
    corpus = read_corpus(own, header_line=2)
    assert list(corpus) == ["red fox", "hen"]
    assert corpus.readings == [
        Reading(
            name="a",
            format="csv",
            encoding="utf-8",
            separator=":",
            header_line=0,
            columns=("column 1", "column 2"),
            column="column 2",
        )
    ]


@pytest.mark.parametrize(
    "options",
    [{"format": "pdf"}, {"encoding": "hex"}, {"separator": ",,"}, {"header_line": -1}, {"x": 1}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(WorkbenchError, match=next(iter(options))):
        read("a.txt", b"a", **options)


def test_paragraphs_and_whole_files():
    assert read("a.txt", b"a\r\nb\r\n \r\n\r\nc\r\n", unit="paragraph") == ["a\nb", "c"]
    assert read("a.txt", b"a\r\rb\r", unit="file") == ["a\n\nb"]


def test_typed_cells_read_as_a_person_writes_them():
    row = {"n": 3.0, "x": 0.00001, "day": datetime.datetime(2024, 1, 2), "ok": True, "no": None}
    files = {"true": parquet(pa.Table.from_pylist([row]))}
    files["TRUE"] = workbook(A=[[*row], [*row.values()]])
    for truth, content in files.items():
        written = [["3", "0.00001", "2024-01-02", truth, ""]]
        assert read_table(Upload("a", content)).to_numpy().tolist() == written
    nested = {"a": {"en": "x"}, "tags": ["é"], "price": Decimal("1.50")}
    cells = {"a.en": ["x"], "tags": ['["é"]'], "price": ["1.50"]}
    as_json = '{"a": {"en": "x"}, "tags": ["é"], "price": 1.50}'.encode()
    for content in parquet(pa.Table.from_pylist([nested])), as_json:
        assert read_table(Upload("a", content)).to_dict("list") == cells


def test_a_key_that_first_appears_late_is_kept():
    late = Upload("a.jsonl", b'{"text": "a"}\n' * 1500 + b'{"text": "b", "note": "c"}')
    assert read_table(late)["note"].iloc[-1] == list(read_corpus(late, column="note"))[-1] == "c"


def test_sheets():
    content = workbook(Empty=[], One=[["text"], ["a"]], Two=[[None, "text"], [None, "b"]])
    assert (read("a.xlsx", content), read("a.xlsx", content, sheet="two")) == (["a"], ["b"])
    with pytest.raises(WorkbenchError, match=r"sheet=.*'One', 'Two'"):
        read("a.xlsx", content, sheet="Three")


def test_folders_and_globs(tmp_path):
    (tmp_path / "sub").mkdir()
    files = {"b.txt": b"b", "a.txt": b"a", "sub/c.txt": b"c", ".x": b"x", "p.png": b"\x89PNG"}
    for name, content in {**files, "z.zip": zipped({f"{n}": b"z" for n in range(60)})}.items():
        (tmp_path / name).write_bytes(content)
    with collect_notices() as notices:
        assert "".join(read_corpus(tmp_path)) == "abc" + "z" * 60
    assert ["p.png" in notice for notice in notices] == [True]
    assert list(read_corpus(f"{tmp_path}/**/*.txt")) == ["a", "b", "c"]
    with pytest.raises(WorkbenchError, match="no file matches"):
        read_corpus(f"{tmp_path}/*.csv")


def test_counts_files():
    packed = Upload("c.gz", gzip.compress(b"red,3\nfox,2\nhen,1\n"))
    assert list(read_corpus(packed).counts_files[0]) == [("red", 3), ("fox", 2), ("hen", 1)]
    assert list(read_corpus(packed, format="text")) == list(read_table(packed)["text"])
    assert list(read_corpus(Upload("c", b"a,1"), format="counts").counts_files[0]) == [("a", 1)]


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("upload_bytes", "a.txt", b"a\n" * 99),
        ("unpacked_bytes", "a.gz", gzip.compress(b"a\n" * 99)),
        ("unpacked_bytes", "a.zip", zipped({"a": b"a\n" * 20, "b": b"b\n" * 20})),
        ("unpacked_bytes", "a.parquet", FILES["a.parquet"]),
        ("whole_file_bytes", "a.json", FILES["a.json"]),
        ("whole_file_bytes", "a.xlsx", FILES["a.xlsx"]),
        ("document_characters", "a.txt", b"a\n" + b"a" * 51 + b"\n"),
        ("document_characters", "a.csv", b'text\n"' + b"a\n" * 30 + b'"'),
        ("json_depth", "a.jsonl", b'{"a":' + b"[" * 50 + b"]" * 50 + b"}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(limit, name, content):
    assert read(name, content)
    with limited(Limits(**{limit: 50})), pytest.raises(WorkbenchError, match="limit of 50"):
        read(name, content)


def test_a_far_flung_cell_is_refused():
    parts = parts_of(FILES["a.xlsx"])
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b'r="B7"', b'r="XFD1048576"')
    parts[sheet] = parts[sheet].replace(b'<row r="7"', b'<row r="1048576"')
    with pytest.raises(WorkbenchError, match="stray cells"):
        read("a.xlsx", zipped(parts))


def test_a_corpus_keeps_its_limits_in_other_threads():
    with limited(Limits(document_characters=5)), limited(Limits()):
        corpus = read_corpus(Upload("a.txt", b"abc\ndef"), unit="file")
    assert current_limits() == Limits()
    with ThreadPoolExecutor() as pool, pytest.raises(WorkbenchError, match="limit of 5 "):
        pool.submit(list, corpus).result()


def test_survey():
    corpus = read_corpus(Upload("a.csv", "id,text\n1,abc\n2,\n3,abc\n4,да".encode()))
    found = survey(corpus)
    assert (found.documents, found.empty, found.repeated, found.partial) == (4, 1, 1, False)
    assert found.scripts == {"Latin": 0.75, "Cyrillic": 0.25}
    first = survey(corpus, most_bytes=3)
    assert (first.preview, first.partial) == (("abc",), True)
