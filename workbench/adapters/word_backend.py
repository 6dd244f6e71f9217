"""A word or character vocabulary made from the stock parts of the tokenizers library."""

import tokenizers
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers

from workbench.adapters.oniguruma import literal
from workbench.adapters.post_processor import post_processor
from workbench.adapters.words import WordEncoder
from workbench.text.cleaning import ASCII_WHITE_SPACE


def word_backend(vocabulary: WordEncoder) -> tokenizers.Tokenizer:
    # No word holds a space, so these placeholders keep the ids and are never matched.
    names = [entry or f"<unused {i}>" for i, entry in enumerate(vocabulary.token_strings)]
    ids = {name: token_id for token_id, name in enumerate(names)}
    backend = tokenizers.Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    specials = [names[i] for i in sorted(vocabulary.specials.ids)]
    backend.add_special_tokens(specials)
    unit = f"[^{literal(ASCII_WHITE_SPACE)}]"
    if vocabulary.model.unit == "word":
        unit = f"[^ ]*?{unit}[^ ]*"
        if specials and not vocabulary.recognises_specials:
            typed = f"(?<![^ ])(?:{'|'.join(map(literal, specials))})(?![^ ])"
            backend.normalizer = normalizers.Replace(Regex(typed), "<unk>")
    else:
        backend.decoder = decoders.Fuse()
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(unit), "removed", invert=True)
    backend.post_processor = post_processor(vocabulary.specials, backend)
    return backend
