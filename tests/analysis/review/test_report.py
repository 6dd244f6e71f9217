import json
import re
import shlex
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest

from workbench.analysis.review.charts import charts_of
from workbench.analysis.review.findings import Example, Finding
from workbench.analysis.review.request import ReviewRequest
from workbench.analysis.review.result import Review, metric_rows
from workbench.shell_commands import shell_command

MARKUP = "<img src=x>**b**"
ENTRIES = pd.DataFrame(
    {
        "token": ["<pad>", MARKUP, "Ã©", "a\u202e"],
        "text": ["<pad>", MARKUP, "é", "a\u202e"],
        "kind": ["special", "text", "text", "text"],
        "script": ["Common", MARKUP, "Latin", "Latin"],
        "length": [5, 16, 1, 30],
        "count": [0, 1, 6, 3],
        "documents": [0, 1, 2, 2],
    }
)
LINE = Example(1, f"{MARKUP}<i>{MARKUP}", 16, 19)
FOUND = Finding("long_entry", "warning", (1, 2, 3), MARKUP, MARKUP, MARKUP, (LINE,))
REVIEW = Review(
    MARKUP, (FOUND,), {"tokens": 10}, MARKUP, {"digits": MARKUP}, ENTRIES, "f1", "f2", 8
)
COMMAND = f"workbench review '{MARKUP}'"
REPORT = REVIEW.report(MARKUP, MARKUP, COMMAND)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_and_keeps_markup_as_text():
    html = REPORT.html()
    page = Parsed(html)
    assert (page.tags.count("svg"), page.links) == (4, ["data:,"])
    assert not {"img", "script", "i"} & set(page.tags)
    assert "<mark>&lt;i&gt;</mark>" in html
    for expected in ("f1", "f2", COMMAND, "Ã© = é", "a⟨U+202E⟩", "Document 2", "Warning"):
        assert expected in page.text
    assert "\u202e" not in html


def test_a_report_without_a_corpus_has_the_charts_that_need_none():
    bare = replace(REVIEW, entries=ENTRIES.assign(count=0, documents=0), metrics={}, documents=0)
    page = Parsed(bare.report(MARKUP).html())
    assert page.tags.count("svg") == 2
    assert not re.search("NaN|Corpus fingerprint|Metrics", page.text)


def data_of(chart):
    return pd.DataFrame(chart.specification()["data"]["values"])


def test_charts_hold_the_counts():
    frequency, coverage, lengths, make_up = map(data_of, charts_of(ENTRIES, None))
    assert frequency.to_dict("list") == {"Rank": [1, 2, 3], "Uses": [6, 3, 1]}
    assert coverage["Share"].tolist() == [0.6, 0.9, 1]
    assert lengths[lengths["Tokens"] > 0]["Characters"].tolist() == ["1", "5", "16", "24+"]
    assert make_up["Tokens"].tolist() == [2, 1, 1]


def test_many_scripts_are_gathered_and_none_is_lost():
    many = pd.concat([ENTRIES] * 10, ignore_index=True).assign(script=range(40))
    bars = data_of(charts_of(many, None)[-1])
    assert (len(bars), bars["Tokens"].sum()) == (11, 40)


def test_json_lists_every_entry_of_a_finding():
    record = json.loads(REPORT.json())
    assert record["findings"][0]["tokens"] == [MARKUP, "Ã©", "a\u202e"]
    assert record["severities"] == {"error": 0, "warning": 1, "note": 0}


def test_rounding_hides_no_loss():
    rows = metric_rows({"unknown_rate": 1e-9, "round_trip": 0.9999999})
    assert [value for _, value, _ in rows.values()] == ["0.01%", "99.99%"]


@pytest.mark.parametrize("name", ["it's mine", "-x"])
def test_the_command_survives_a_shell(name):
    request = ReviewRequest(groups="a b", robustness=True, thresholds={"rare_count": 9})
    words = shlex.split(shell_command("review", [name], request))
    options = ["--robustness", "--group=a b", "--threshold=rare_count=9"]
    assert words[2:] == ([*options, "--", name] if name == "-x" else [name, *options])
