"""tensor2tensor's file. That library needs TensorFlow, so our own reader loads it back."""

from pathlib import Path

from workbench.errors import VocabularyError
from workbench.exports.draft import (
    Draft,
    Encode,
    Request,
    check_entries,
    check_one_line_each,
    layers_left_out,
)
from workbench.subword import vocab_file
from workbench.subword.tokenizer import Tokenizer

_FILE = "vocabulary.subwords"


def draft(request: Request) -> Draft:
    base = request.base
    if not isinstance(base, Tokenizer):
        raise VocabularyError(
            "The subwords format holds only a subword vocabulary, and this tokenizer splits text "
            "by other rules. Export as huggingface or native."
        )
    entries = base.token_strings
    check_one_line_each(entries, "subwords", "\n")
    left_out = layers_left_out(request.encoder)
    if base.spans_words:
        left_out.append(
            "A way for tensor2tensor to emit the entries that span words. It decodes these ids, "
            "but encodes word by word, so its own ids differ."
        )
    if base.recognises_specials:
        left_out.append("Recognising typed special tokens. They are read as plain text.")
    reserved, evident = len(base.reserved_tokens), vocab_file.count_reserved(entries)
    if reserved != evident:
        left_out.append(
            f"Which entries are reserved. The first {reserved} are, but their spelling suggests "
            f"{evident}. The ids stay the same."
        )

    def load(folder: Path) -> Encode:
        read = vocab_file.parse_entries((folder / _FILE).read_bytes(), _FILE)
        check_entries(entries, read)
        return Tokenizer(read).encode

    content = vocab_file.format_entries(entries, quoted=request.add_single_quotes)
    reference = base.recognising_specials(False)
    return Draft({_FILE: content}, "the workbench", load, reference, left_out)
