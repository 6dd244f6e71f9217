import csv
import io

import pandas as pd

from workbench.text.tables.spreadsheet import csv_bytes


def cells(frame):
    return list(csv.reader(io.StringIO(csv_bytes(frame).decode("utf-8-sig"), newline="")))


def test_formulas_stay_text_in_cells_headings_and_index():
    formulas = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t1", "\r=1"]
    frame = pd.DataFrame({"=h": formulas}, pd.Index(formulas, name="@i"))
    assert cells(frame) == [["'@i", "'=h"], *([f"'{each}"] * 2 for each in formulas)]


def test_numbers_and_plain_text_are_unchanged():
    frame = pd.DataFrame({"n": [-1, 2], "x": [-0.5, None], "t": ['山, "a"\r=b', "-3"]})
    assert cells(frame) == [["n", "x", "t"], ["-1", "-0.5", '山, "a"\r=b'], ["2", "", "-3"]]
