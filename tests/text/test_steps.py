import pytest

import workbench as wb
from tests.material import BAKERS, cases, check_case
from workbench.text.steps import MODES

CASES = cases("pipeline")


@pytest.mark.parametrize("case", CASES["tokenize_forward"])
def test_tokenize_forward(case):
    step = wb.Tokenize("x", "y", to_lower_case=case["to_lower_case"])
    check_case(case, lambda: step.forward(case["data"], {}))


@pytest.mark.parametrize("case", CASES["runs_in_modes"])
def test_modes(case):
    check_case(case, lambda: list(filter(wb.Tokenize("x", "y", case["mode"]).applies, MODES)))


@pytest.mark.parametrize("case", CASES["runs_for_ds"])
def test_dataset_ids(case):
    check_case(
        case, lambda: wb.Tokenize("x", "y", None, case["ds_id"]).applies(None, case["current"])
    )


@pytest.mark.parametrize("name", ["clean_english", "char_cut"])
def test_cleaning(name):
    for case in CASES[name]:
        assert getattr(wb, name)(case["text"]) == case["expected"]


def test_a_record_is_read_before_it_is_written():
    step = wb.Tokenize(
        ["a", "b"], ["b", "a"], tokenize_fn=lambda t: t.split("X"), to_lower_case=True
    )
    assert step({"a": "AXB", "b": "C"}) == {"a": ["c"], "b": ["a", "b"]}
    with pytest.raises(wb.WorkbenchError, match="one output for each"):
        wb.Tokenize(["a", "b"], "c")


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_steps_shape_training_and_stay_with_the_vocabulary(tmp_path):
    texts = [text.upper() for text in BAKERS]
    wb.save(wb.train(texts, 20, "word", steps=["nfkc", "lowercase:!eval:a"]), tmp_path / "v.json")
    loaded = wb.load(tmp_path / "v.json")
    assert loaded.token_strings[6] == "the"
    assert loaded.prepare("THE \ufb01n") == "the fin"
    assert loaded.encode("THE") == wb.in_mode(loaded, "test", "a").encode("THE") == [6]
    assert wb.in_mode(loaded, "eval").encode("THE") == [3]
    assert wb.in_mode(loaded, "test", "b").encode("THE") == [3]


@pytest.mark.parametrize("step", ["upper", "nfc:Train", "nfc:train|!eval", str.upper])
def test_a_step_that_cannot_be_saved_is_refused(step):
    with pytest.raises(wb.WorkbenchError):
        wb.train(BAKERS, 20, "word", steps=[step])
