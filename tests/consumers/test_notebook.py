"""The starter notebook, run by a real Jupyter kernel."""

import re
from xml.etree import ElementTree

import workbench as wb
from tests.material import ROOT


def drawn(svg):
    return list(ElementTree.fromstring(svg).itertext())


def test_the_notebook_goes_from_a_split_to_an_exported_tokenizer(require, tmp_path, monkeypatch):
    require("nbclient")
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "docs" / "start.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # tqdm says this in a kernel without ipywidgets, which `pip install jupyter` brings.
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:IProgress not found")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    # A reader runs cells again, and the export's folder is there by then.
    notebook.cells.append(nbformat.v4.new_code_cell(cells[-1].source))
    nbclient.execute(notebook, cwd=tmp_path, extra_arguments=["--HistoryManager.enabled=False"])

    # Anything more would be a warning, or an error in drawing.
    assert [[out.output_type for out in cell.outputs] for cell in cells] == [["execute_result"]] * 9
    split, explained, rows, vocabulary, prompt, trained, metrics, review, export = (
        cell.outputs[0].data.get("image/svg+xml") or cell.outputs[0].data["text/html"]
        for cell in cells
    )
    mistral, mine = wb.load("mistral"), wb.load(tmp_path / "my-tokenizer")
    assert {"put", str(mistral.encode("put")[0]), "🦉"} <= set(drawn(split))
    assert 'class="wb-tree"' in explained
    counts = dict(re.findall(r">(Mistral|Mistral 7B): (\d+) tokens<", rows))
    assert int(counts["Mistral"]) < int(counts["Mistral 7B"])
    assert vocabulary.count("<td>Greek</td>") == 5
    assert "The advice below saves" in prompt
    sentence = "A subclass inherits the attributes of its metaclass."
    assert f"Mine: {len(mine.encode(sentence))} tokens" in drawn(trained)
    assert re.search(r"<th>Mine</th>\s*<td>2000</td>", metrics)
    assert 'data-testid="wb-fitness"' in review
    assert "<svg" in review
    assert "rv-verdict rv-good" in export
