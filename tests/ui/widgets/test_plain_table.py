import pandas as pd

from workbench.ui.widgets.plain_table import plain_table


def test_text_stays_text_and_figures_are_marked_to_stay_on_one_line(monkeypatch):
    drawn = []
    monkeypatch.setattr("streamlit.html", drawn.append)
    row = {"Id": 1000, "Label": "<b>7</b>", "Rows": 1234, "Share cut": 0.5}
    plain_table(pd.DataFrame([row]), ["Share cut"])
    assert (
        '<td class="wb-number">1000</td><td>&lt;b&gt;7&lt;/b&gt;</td>'
        '<td class="wb-number">1,234</td><td class="wb-number">50.0%</td>'
    ) in drawn[0]
