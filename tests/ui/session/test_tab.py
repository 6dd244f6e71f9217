"""What outlasts a change of page, a reload and a restart, and what a link may hold and set."""

import shutil
import threading
from contextlib import suppress
from urllib.parse import parse_qs, urlencode

import pytest
from streamlit.testing.v1 import AppTest

import workbench as wb
from tests.material import FIXTURES, ROOT
from tests.ui.long_work import finished
from workbench.drawing.layout import PAGE_LENGTH
from workbench.text.sources import Upload
from workbench.ui.compare import choice
from workbench.ui.server import browser_store
from workbench.ui.server.browser_store import BrowserStore, flush_all, sweep
from workbench.ui.session.state import EXAMPLES

KINDS = ("toggle", "checkbox", "radio", "selectbox", "multiselect", "slider", "number_input")
KINDS += ("text_input", "text_area")
# These choose which controls there are, so each view sets them itself.
FIXED = ("corpus_way", "corpus_sample", "chat_way", "shard_input", "batch_table", "shard_overwrite")
# These only show another choice, or hold nothing to keep.
PASSING = ("tokenizer_picker", "compare_box", "compare_add", "picker_add", "library_import")
PASSING += ("role_", "adapt_exact", "train_new_step")
PASSING += ("lesson_add", "lesson_editing", "lesson_tokenizer")
# These quote the user's documents, and last only as long as the session.
UNSTORED = ("adapt_example", "repair_example")
TABLE = Upload("t.csv", b"text,label,language\n" + b"red fox,a,en\nrote Henne,b,de\n" * 10)
UPLOADED = {"corpus_way": "Upload files", "corpus_uploads": [TABLE]}
VIEWS = [
    ("inspect", {"current_tokenizer": "Sample: Chat"}),
    ("explore", {}),
    ("train", {"train_steps": [(1, "lowercase")], **UPLOADED}),
    ("compare", UPLOADED),
    ("review", UPLOADED),
    ("adapt", {}),
    ("batches", {"batch_job": "Labelled table"}),
    ("batches", {"batch_job": "Conversations"}),
    ("batches", {"batch_job": "Shards"}),
    ("library", {}),
]


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_STATE", str(tmp_path))
    return tmp_path


def tab(page, browser="a", query=None, **chosen):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    app.session_state["browser_token"] = app.session_state["visit_token"] = browser * 48
    for key, value in chosen.items():
        app.session_state[key] = value
    app.query_params.update(query or {})
    return go(app, page)


def go(app, page):
    app.switch_page(f"workbench/ui/pages/{page}.py").run()
    assert not app.exception
    return settled(app)


def settled(app):
    """A job's result brings controls of its own."""
    slots = app.session_state["jobs"].slots if "jobs" in app.session_state else {}
    return finished(app) if any(not each.over for each in slots.values()) else app


def said(app):
    return " ".join(html.proto.body for html in app.get("html") if '"wb-notice"' in html.proto.body)


def link(app):
    return parse_qs(urlencode(app.query_params, doseq=True))


def address(app):
    """Less the tab's id."""
    return urlencode({name: part for name, part in link(app).items() if name != "tab"}, doseq=True)


def controls(app):
    return {
        each.key: each
        for kind in KINDS
        for each in getattr(app, kind)
        if each.key and not each.disabled and not each.key.startswith(FIXED + PASSING + UNSTORED)
    }


def values(app):
    return {key: each.value for key, each in controls(app).items()}


def another(app, each):
    value = each.value
    if each.type == "multiselect":
        return each.options[:1] if value != each.options[:1] else []
    if each.type in ("radio", "selectbox"):
        for option in each.options if value else ():
            # The harness knows only the labels, so it can pick only those that are also values.
            with suppress(KeyError, TypeError, IndexError, ValueError):
                if each.format_func(option) == option != value:
                    return option
        return value
    if isinstance(value, bool):
        return not value
    if each.type.startswith("text"):
        return f"{value or ''}7"
    step = 0.05 if isinstance(value, float) else 1
    return (
        2
        if value is None
        else round(value + (step if value + step <= (each.max or 1e9) else -step), 4)
    )


def change_everything(app):
    """Changing a control may bring out others, which are changed in their turn."""
    changed = set()
    while fresh := {key: each for key, each in controls(app).items() if key not in changed}:
        for key, each in fresh.items():
            app.session_state[key] = another(app, each)
        changed |= fresh.keys()
        assert not settled(app.run()).exception
    return values(app)


@pytest.mark.parametrize(("page", "view"), VIEWS)
def test_every_control_outlasts_a_change_of_page_and_a_reload(page, view):
    app = tab(page, **view)
    before, opening = values(app), address(app)
    assert view or not opening
    chosen = change_everything(app)
    assert chosen != before
    assert address(app) != opening
    go(app, "library" if page == "inspect" else "inspect")
    assert values(go(app, page)) == chosen
    again = tab(page, query=link(app))
    assert values(again) == chosen
    assert link(again) | {"tab": ""} == link(app) | {"tab": ""}
    assert "amaged" not in said(again)
    assert "parts of the link" not in said(again)


def test_every_step_of_the_lesson_keeps_its_controls_and_links_only_its_own():
    app, chosen = tab("learn"), {}
    assert not address(app)
    for step in ("round-trip", "growth", "padding", "never-trained"):
        app.session_state["lesson_step"] = step
        chosen[step] = change_everything(app.run())
        assert link(app).keys() <= {"step", "tab", "large", *chosen[step]}
    go(app, "inspect")
    for step, held in chosen.items():
        app.session_state["lesson_step"] = step
        assert values(go(app, "learn")) | {"large_type": 0} == held | {"large_type": 0}
    typed = chosen["padding"]["lesson_padding_text"]
    assert tab("learn", query={"step": "growth"}).text_area[0].value != typed
    assert tab("learn", lesson_step="padding").text_area[0].value == typed


def test_a_chat_that_is_turned_off_is_not_in_the_link():
    app = tab("inspect", current_tokenizer="Sample: Chat", as_chat=True)
    app.button("add_system").click().run().text_area[0].set_value("my secret").run()
    assert "secret" in address(app)
    app.session_state["as_chat"] = False
    assert address(app.run()) == "tokenizer=Sample%3A+Chat"
    again = tab("inspect", query=link(app))
    assert again.toggle("as_chat").set_value(True).run().text_area[0].value == "my secret"


def test_no_upload_is_named_in_the_link():
    files = [Upload(f"secret{n}.txt", b"red fox\n" * n) for n in (5, 9)]
    app = tab("train", train_weighted=True, corpus_way="Upload files", corpus_uploads=files)
    app.number_input("train_share_secret5.txt").set_value(70).run()
    assert address(app) == "train_weighted=true&kept=corpus_way"
    assert tab("train", query=link(app)).number_input("train_share_secret5.txt").value == 70
    app.radio("train_algorithm").set_value("char").run()
    finished(app.button("train_start").click().run())
    assert "secret" in app.session_state.current_tokenizer
    assert "secret" not in address(app)
    reloaded = tab("inspect", query={"kept": "tokenizer"})
    assert reloaded.session_state.current_tokenizer == app.session_state.current_tokenizer


def test_a_new_goal_keeps_the_special_tokens_that_were_typed():
    app = tab("train")
    app.text_input("train_end_token").set_value("<stop>")
    app.text_area("train_reserved").set_value("<mine>").run()
    for goal in app.selectbox("train_goal").options:
        held = values(app.selectbox("train_goal").set_value(goal).run())
        assert (held["train_end_token"], held["train_reserved"]) == ("<stop>", "<mine>")


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
@pytest.mark.parametrize("taken", [False, True])
def test_delete_never_reaches_another_tokenizer_after_a_rename_in_a_second_tab(taken):
    library = wb.Library()
    for name in ("Mine", "Other"):
        library.add(name, wb.train([name], 8, "word"))
    app = tab("library", library_chosen="Mine")
    library.rename("Mine", "Renamed")
    library.rename("Other", "Mine" if taken else "Another")
    app.button("library_delete").click().run()
    assert "Delete for good" not in [each.label for each in app.button]
    assert any("“Mine” has been renamed" in html.proto.body for html in app.get("html"))


def test_a_filter_by_finding_goes_with_its_finding():
    def page():
        from types import SimpleNamespace

        import streamlit as st

        from workbench.analysis.review.findings import Finding
        from workbench.ui.review.tokens import chosen_finding

        findings = [Finding(check, "note", (1,), "", "", "") for check in st.session_state.checks]
        chosen = chosen_finding(SimpleNamespace(findings=findings))
        st.session_state.filtered = chosen and chosen.check

    app = AppTest.from_function(page)
    app.session_state.review_entries_finding = "unused-note"
    for checks in (["unreachable", "unused"], ["unused"], ["unreachable"]):
        app.session_state.checks = checks
        assert app.run().session_state.filtered == ("unused" if "unused" in checks else None)


def test_each_tab_reloads_its_own_work():
    first = tab("train", corpus_way="Paste text", corpus_pasted="one")
    copy = tab("train", query=link(first))
    copy.text_area("corpus_pasted").set_value("two").run()
    for app, text in ((first, "one"), (copy, "two")):
        assert tab("train", query=link(app)).text_area("corpus_pasted").value == text


def test_the_chosen_column_outlasts_the_first_upload():
    second = Upload("u.csv", TABLE.content + b"blue jay,c,en\n")
    app = tab("train", corpus_way="Upload files", corpus_uploads=[TABLE, second])
    next(box for box in app.selectbox if box.label == "Text column").set_value("label").run()
    app.button("corpus_remove_0").click().run()
    assert app.run().session_state.corpus_chosen.column == "label"


def test_what_a_browser_stored_with_a_release_opens_whole(kept):
    shutil.copytree(FIXTURES / "release_d72c356/browsers", kept, dirs_exist_ok=True)
    for folder in kept.glob("own/*"):
        folder.touch()
    app = tab("train")
    held = app.session_state
    assert not said(app)
    assert held.edited_text.text == "नमस्ते 🦉 my own text"
    assert held.current_tokenizer == "Mine"
    assert "red" in held.offered_tokenizers["Mine"].token_strings
    assert list(held.corpus_chosen.texts) == ["one", "zwei"]
    assert app.text_area("train_chat_text").value == "{{ messages }}"
    app.radio("corpus_way").set_value("Paste text").run()
    assert app.text_area("corpus_pasted").value == "pasted one\npasted two"
    assert go(app, "learn").text_area[0].value == "my row\nmy other row"
    held.current_tokenizer, held.as_chat, held.batch_job = "Sample: Chat", True, "Conversations"
    assert go(app, "inspect").text_area[0].value == "Be brief."
    assert b"Hello" in go(app, "batches").session_state.chat_file[0].content


def test_the_links_of_a_release_open_the_same_view():
    given = (
        "corpus_sample=support_tickets&train_algorithm=bpe&train_size=4000&train_weighted=true"
        '&train_reserved="12"&sweep_algorithms=["bpe","word"]&train_steps=[[3,"nfc"]]'
        '&train_steps_made=3&train_step_3_modes=["train"]&large=1&train_format=csv'
    )
    app = tab("train", query=parse_qs(given))
    assert "link" not in said(app)
    assert "amaged" not in said(app)
    expected = {"train_algorithm": "bpe", "train_size": 4000, "train_weighted": True}
    expected |= {"train_reserved": "12", "sweep_algorithms": ["bpe", "word"], "large_type": True}
    expected |= {"train_step_3_modes": ["train"], "train_format": "csv"}
    assert values(app) | expected == values(app)
    assert app.selectbox("corpus_sample").value == "support_tickets"


def test_a_page_that_raises_shows_its_error_and_drops_no_choice(monkeypatch):
    tab("train", train_reserved="<mine>")
    with monkeypatch.context() as patch:
        patch.setattr("workbench.ui.train.groups.mixture_hint", lambda recipe: 1 / 0)
        app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
        app.session_state["browser_token"] = "a" * 48
        app.switch_page("workbench/ui/pages/train.py").run()
    assert app.exception
    assert not said(app)
    assert tab("train").text_area("train_reserved").value == "<mine>"


def test_what_a_link_cannot_hold_stays_with_its_browser(monkeypatch):
    mine = {"offered_tokenizers": {"Mine": wb.train(["a b"], 8, "word")}, **UPLOADED}
    for classroom in ("", "1"):
        monkeypatch.setenv("WORKBENCH_CLASSROOM", classroom)
        app = tab("train", query={"text": "secret " * 900}, current_tokenizer="Mine", **mine)
        assert address(app) == "kept=tokenizer&kept=text&kept=corpus_way"
        kept = {"kept": ["tokenizer", "corpus_way", "text"]}
        own, other = (tab("train", browser, kept).session_state for browser in "ab")
        assert (own.edited_text.text, own.corpus_uploads) == ("secret " * 900, [TABLE])
        assert own.offered_tokenizers[own.current_tokenizer].vocab_size > 0
        assert (other.edited_text.text, other.corpus_way) == (EXAMPLES["Prose"], "Sample")
        assert not other.offered_tokenizers


def test_review_goes_on_checking_weights_after_a_reload(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.ui.widgets.weights.download_for", lambda encoder, model: 0)
    app = tab("review")
    next(box for box in app.text_input if box.label == "Model").set_value(str(tmp_path)).run()
    next(each for each in app.button if each.label == "Check the embeddings").click().run()
    for browser, checks in (("a", True), ("b", False)):
        labels = [each.label for each in tab("review", browser).button]
        assert ("Go on without the weights" in labels) == checks


def test_a_set_that_trains_through_a_reload_leaves_the_users_choice(monkeypatch):
    gate, trainer = threading.Event(), choice.Trainer
    monkeypatch.setattr(choice, "Trainer", lambda *given: gate.wait(60) and trainer(*given))
    app = tab("compare", "c", compare_algorithms=["char"])
    example, own = app.multiselect("compare_box").value, ["Sample: English", "Sample: Chat"]
    next(each for each in app.button if each.label == "Train and compare").click().run()
    app.multiselect("compare_box").set_value(own).run()
    monkeypatch.setattr(f"{__name__}.settled", lambda app: app)
    reloaded = tab("compare", "c")
    gate.set()
    assert finished(reloaded).multiselect("compare_box").value == own
    assert tab("compare", "c", {"text": "a link"}).multiselect("compare_box").value == example


def test_a_reload_of_compare_trains_nothing_and_an_outdated_pair_is_no_damage():
    app = tab("compare", "d")
    example = app.multiselect("compare_box").value
    app.selectbox("compare_second").set_value(example[-1])
    app.selectbox("corpus_sample").set_value("support_tickets").run()
    app.session_state["compare_tab"] = "Cost and lengths"
    app.run()
    reloaded = tab("compare", "d")
    assert reloaded.multiselect("compare_box").value == example
    reloaded.session_state["compare_tab"] = "Words"
    assert "damaged" not in said(reloaded.multiselect("compare_box").set_value(example[:2]).run())
    assert reloaded.selectbox("compare_second").value == example[1]


def test_a_link_is_the_whole_view_and_opens_no_path():
    tab("train", train_size=777, corpus_way="Local path", corpus_path=str(ROOT / "README.md"))
    asked = {"corpus_way": "Local path", "corpus_path": "README.md", "slider_on": "true"}
    app = tab("train", query={**asked, "tokenizer": "README.md", "train_seed": "3"})
    assert (app.session_state.train_seed, app.session_state.train_size) == (3, None)
    assert app.session_state.corpus_chosen.name == "English prose"
    app.radio("corpus_way").set_value("Local path").run()
    assert app.session_state.corpus_path == str(ROOT / "README.md")
    app = tab("train", query={**asked, "tokenizer": "README.md"})
    for words in ("corpus_path, slider_on", "or unavailable", "reset: corpus"):
        assert words in said(app)


_EACH_KIND = ("train_goal", "train_hold_out", "train_weighted", "train_spare_ids", "train_steps")


@pytest.mark.parametrize(
    "query",
    [
        *(
            dict.fromkeys(_EACH_KIND, value)
            for value in ("nonsense", "null", "[1e999]", "1e999", "9" * 30)
        ),
        {"train_goal": "-7", "sweep_width": "-7"},
        # Of the right type, and yet it would trip the page.
        {"train_steps": '[[1,"nfc"],[1,"nfc"]]'},
    ],
)
def test_damaged_values_give_way_with_a_notice(query):
    app = tab("train", query=query)
    assert "amaged" in said(app)
    assert not address(app)


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: b"[1]"])
def test_damaged_stored_state_gives_way_with_a_notice_once(kept, damage):
    tab("inspect", pasted_ids="5")
    flush_all()
    (file,) = kept.glob("own/*/choices.json")
    file.write_bytes(damage(file.read_bytes()))
    app = tab("inspect")
    assert "damaged" in said(app)
    assert not app.session_state.pasted_ids
    assert not said(tab("inspect"))


@pytest.mark.parametrize("span", ["[9,99]", "[-2,1]", "[3,1]"])
def test_a_links_chosen_word_must_lie_in_its_text(span):
    app = tab("inspect", query={"text": "a cat", "chosen_span": span})
    assert "reset: chosen word" in said(app)
    assert address(app) == "text=a+cat"


def test_a_chosen_word_that_was_typed_away_is_no_damage():
    app = tab("inspect", query={"text": "a long cat", "chosen_span": "[7,10]"})
    assert not said(app)
    assert not said(tab("inspect", query=link(app) | {"text": "a"}))


@pytest.mark.parametrize(("text", "start"), [("my big cats, a cat", 15), ("cat", 0), ("a cats", 2)])
def test_a_link_explains_the_chosen_word_though_typing_has_moved_it(text, start):
    made = address(tab("inspect", query={"text": "a long cat", "chosen_span": "[7,10]"}))
    app = tab("inspect", "b", parse_qs(made) | {"text": text})
    assert app.session_state["chosen_span"] == (start, start + 1)
    assert not said(app)


def test_a_links_size_must_lie_on_the_curve():
    app = tab("adapt", query={"adapt_size": "99999999"})
    assert "reset: adapt size" in said(app)
    assert not address(app)


def test_the_page_of_a_long_text_is_kept():
    app = tab("inspect", query={"text": "cat " * PAGE_LENGTH})
    app.number_input("tokens-page").set_value(2).run()
    again = tab("inspect")
    assert again.number_input("tokens-page").value == 2
    again.session_state.edited_text.replace("cat")
    assert address(again.run()) == "text=cat"


@pytest.mark.parametrize(
    ("classroom", "remedy"), [("", "WORKBENCH_STATE"), ("1", "Tell the person who")]
)
def test_a_failed_write_is_told_once(kept, monkeypatch, classroom, remedy):
    monkeypatch.setenv("WORKBENCH_CLASSROOM", classroom)
    (blocked := kept / ("visitors" if classroom else "own")).touch()
    app = tab("inspect", pasted_ids="5")
    flush_all()
    assert "cannot be stored (" in said(app.run())
    assert remedy in said(app)
    assert not said(app.toggle("large_type").set_value(True).run())
    blocked.unlink()
    app.toggle("large_type").set_value(False).run()
    assert not said(tab("inspect"))


def test_storage_is_bounded_and_expires(kept, monkeypatch):
    monkeypatch.setattr(browser_store, "MOST_BROWSERS", 2)
    monkeypatch.setattr(browser_store, "MOST_CHOICES", 2)
    stores = [BrowserStore(kept / (name * 32), 60, 4) for name in "abc"]
    small, large = map(browser_store.digest_of, (b"abc", b"abcde"))
    for store in stores:
        for key in "xyz":
            store.put(key, small + large, {small: b"abc", large: b"abcde"})
        store.flush()
    assert len(list(kept.iterdir())) == 2
    assert list(store.read()) == ["y", "z"]
    assert store.file(small) == b"abc"
    with pytest.raises(ValueError, match="missing"):
        store.file(large)
    sweep(kept, -1)
    assert not list(kept.iterdir())
