"""Review's downloads and previews run as jobs, which can be cancelled."""

import threading

import pytest
from streamlit.testing.v1 import AppTest

from tests.ui.edit_preview import growth
from tests.ui.long_work import job_of
from workbench.ui.review import repair as previewing
from workbench.ui.widgets import jobs, weights


def page():
    import streamlit as st

    from workbench.tokenizers.samples import sample_vocabulary
    from workbench.ui.review.repair import repair_panel
    from workbench.ui.widgets.weights import choose_weights

    encoder = sample_vocabulary("Sample: English")
    st.session_state["chosen"] = choose_weights(encoder, "Weights")
    repair_panel(encoder, "mine", None)


@pytest.fixture
def gate(monkeypatch):
    """Both kinds of work report progress until it is set."""
    opened = threading.Event()

    def held(work):
        def run(*arguments):
            for _ in range(1000):
                if opened.wait(0.01):
                    break
                arguments[-1]("Held", None)
            return work(*arguments)

        return run

    monkeypatch.setattr(jobs, "_FEW_CHARACTERS", -1)
    monkeypatch.setattr(previewing, "preview", held(previewing.preview))
    monkeypatch.setattr(weights, "download_for", lambda encoder, model: 5000)
    monkeypatch.setattr(weights, "fetch_embeddings", held(lambda model, progress: None))
    yield opened
    opened.set()


def press(app, label):
    next(button for button in app.button if button.label.startswith(label)).click().run()


def cancel(app, slot):
    job = job_of(app, slot)
    assert job.running
    job.cancel()
    job.wait()
    assert "was cancelled" in "".join(each.proto.body for each in app.run().get("html"))


def test_a_download_of_weights_can_be_cancelled_and_begun_again(gate):
    app = AppTest.from_function(page, default_timeout=60).run()
    app.text_input[0].set_value("some/model").run()
    press(app, "Check the embeddings")
    press(app, "Download")
    cancel(app, "weights_job")
    assert app.session_state["chosen"] is None
    press(app, "Download")
    gate.set()
    job_of(app, "weights_job").wait()
    assert app.run().session_state["chosen"].model == "some/model"


def test_a_long_preview_can_be_cancelled_and_stops_when_its_changes_are_discarded(gate):
    app = AppTest.from_function(page, default_timeout=60).run()
    app.text_area[0].set_value("zyzzyva").run()
    cancel(app, "repair_job")
    press(app, "Start again")
    job = job_of(app, "repair_job")
    press(app, "Discard")
    assert job.cancelled
    app.text_area[0].set_value("zyzzyva").run()
    gate.set()
    job_of(app, "repair_job").wait()
    assert growth(app.run()) == 1
