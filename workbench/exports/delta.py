"""DELTA's `token<TAB>id` file: a word or character tokenizer, or any other's look-up table."""

from pathlib import Path

from workbench.adapters.words import WordEncoder, from_word_file
from workbench.exports.draft import (
    Draft,
    Loaded,
    Request,
    check_entries,
    check_one_line_each,
    layers_left_out,
)
from workbench.text.reading.entry_lines import entry_lines

_FILE = "vocabulary.tsv"


def draft(request: Request) -> Draft:
    base = request.base
    strings = base.token_strings
    check_one_line_each(strings, "delta", "\t\n\r")
    ids = {entry: token_id for token_id, entry in enumerate(strings) if entry}
    entries = [entry if ids.get(entry) == i else "" for i, entry in enumerate(strings)]
    left_out = layers_left_out(request.encoder)
    if repeated := [i for i, entry in enumerate(strings) if entry and not entries[i]]:
        left_out.append(f"The ids {repeated}, whose entries occur again under a later id.")
    if isinstance(base, WordEncoder):
        if base.model.unit == "char":
            left_out.append("That text is cut into characters. In DELTA, run char_cut first.")
        elif not base.recognises_specials:
            left_out.append("Reading typed special tokens as unknown words. They get their ids.")
        base = base.recognising_specials(True)
    else:
        left_out.append(
            "The rules that split text. The file gives these ids only for text that this "
            "tokenizer has already cut into entries."
        )
        if spaced := [entry for entry in ids if " " in entry]:
            left_out.append(
                f"A way to look up the entries that hold a space ({len(spaced):,}, such as "
                f"{spaced[0][:40]!r}). They are in the file, but DELTA cuts text at spaces."
            )
    if missing := [token for token in ("<unk>", "</s>") if token not in ids]:
        left_out.append(f"{' and '.join(missing)}, which DELTA's sentence look-up requires.")

    def load(folder: Path) -> Loaded:
        lines = entry_lines((folder / _FILE).read_bytes(), _FILE)
        loaded = from_word_file(lines, _FILE, None)
        check_entries(entries, loaded.token_strings)
        if isinstance(base, WordEncoder):
            return Loaded.of(loaded, from_word_file(lines, _FILE, base.model.unit).encode)
        table = {entry: token_id for token_id, entry in enumerate(loaded.token_strings)}
        return Loaded.of(loaded, lambda text: [table[piece.token] for piece in base.split(text)])

    content = "".join(f"{entry}\t{i}\n" for i, entry in enumerate(entries) if entry).encode()
    return Draft({_FILE: content}, "the workbench", load, base, left_out)
