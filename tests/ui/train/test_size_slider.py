import pytest
from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import ROOT
from workbench.text.samples import SAMPLES
from workbench.ui.session.examples import EXAMPLES


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_the_slider_shows_what_training_that_size_would_give():
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.switch_page("workbench/ui/pages/train.py").run()
    app.toggle("slider_on").set_value(True).run()
    for option in (10, 50):
        size = int(app.select_slider[0].options[option].replace(",", ""))
        app.select_slider[0].set_value(size).run()
        trained = wb.train(SAMPLES["english"].corpus(), size, scheme="unicode", hold_out=0.05)
        tokens = len(trained.encode(next(iter(EXAMPLES.values()))))
        expected = f"{tokens} tokens with {trained.vocab_size:,} entries"
        assert any(caption.value.startswith(expected) for caption in app.caption)
    assert wb.Library().names() == []
