from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import ROOT


def test_a_preset_fills_the_form_in_and_its_remedies_reach_the_vocabulary():
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.switch_page("workbench/ui/pages/train.py").run()
    assert app.radio("train_algorithm").value == "compact"
    app.radio("train_algorithm").set_value("subword").run()
    app.number_input("train_minimum").set_value(7).run()
    kept = {
        "size": 900,
        "reserved_tokens": ["<pad>", "<EOS>", "<S>"],
        "steps": ["nfc:!eval:notices|web"],
        "drop_repeats": True,
        "maximum_digits": 1,
    }
    app.session_state["train_preset"] = {**kept, "algorithm": "subword", "groups": True}
    app.run()
    assert any("no column to group by" in html.proto.body for html in app.get("html"))
    assert "--group" not in app.code[0].value

    app.selectbox("corpus_sample").set_value("parallel").run()
    assert "--group=language --group-exponent=0.3" in app.code[0].value
    next(button for button in app.button if button.label == "Train").click().run()
    if "train_job" in app.session_state:
        app.session_state["train_job"].wait(60)
    assert not app.run().exception
    library = wb.Library()
    settings = library.open(library.names()[0]).origin.settings
    assert settings.items() >= {**kept, "group_exponent": 0.3, "minimum_threshold": 1}.items()
