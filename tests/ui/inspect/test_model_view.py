import pytest
from streamlit.testing.v1 import AppTest

from tests.material import ROOT


@pytest.mark.parametrize(("classroom", "remedy"), [("0", "make torch"), ("1", "--run-model")])
def test_with_no_model_to_run_one_line_says_how_to_get_one(monkeypatch, classroom, remedy):
    monkeypatch.setenv("WORKBENCH_CLASSROOM", classroom)
    monkeypatch.setattr("workbench.ui.inspect.model_view.has_torch", lambda: classroom == "1")
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60).run()
    app.toggle(key="model_view").set_value(True).run()
    [line] = [each.value for each in app.caption if remedy in each.value]
    assert "shades each token" in line
    assert [box.label for box in app.selectbox if box.label in ("Model", "Tokenizer")] == [
        "Tokenizer"
    ]
