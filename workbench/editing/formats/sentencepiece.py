"""A SentencePiece model file, Unigram or BPE."""

import base64
from dataclasses import replace

from workbench.adapters.sentencepiece import SentencePieceEncoder
from workbench.editing.algorithms.bpe import Bpe
from workbench.editing.algorithms.matching import Unigram
from workbench.editing.algorithms.vocabulary import Item, Role, Vocabulary
from workbench.editing.formats.source import any_of, marked_word_pattern
from workbench.origin import Origin
from workbench.tokens import Encoder

# The types of piece: normal, unknown, control, user-defined, unused and byte.
_ROLES: dict[int, Role] = {
    1: "learned",
    2: "special",
    3: "special",
    4: "added",
    5: "added",
    6: "byte",
}
_TYPES = {"learned": 1, "special": 3, "added": 4, "byte": 6}


class SentencePieceSource:
    def __init__(self, encoder: SentencePieceEncoder) -> None:
        self._encoder, proto = encoder, encoder.proto()
        items = [Item(p.piece, _ROLES[p.type], p.score, i) for i, p in enumerate(proto.pieces)]
        kind = Bpe if encoder.algorithm == "BPE" else Unigram
        self.vocabulary: Vocabulary = kind(items, byte_fallback=proto.trainer_spec.byte_fallback)
        self._found = any_of(item.token for item in items if item.role == "added")
        self._word = marked_word_pattern(self.vocabulary)

    def words(self, text: str) -> list[str]:
        parts = self._found.split(self._encoder.normalize(text))
        return [word for part in parts for word in self._word.findall(part)]

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        proto, model = self._encoder.proto(), self._encoder.model
        if vocabulary.items == self.vocabulary.items:
            return SentencePieceEncoder(model, origin)
        types = [piece.type for piece in proto.pieces]
        del proto.pieces[:]
        for item in vocabulary.items:
            same = item.old_id >= 0 and _ROLES[types[item.old_id]] == item.role
            kind = types[item.old_id] if same else _TYPES[item.role]
            proto.pieces.add(piece=item.token, score=item.score, type=kind)
        spec = proto.trainer_spec
        moved = {item.old_id: i for i, item in enumerate(vocabulary.items) if item.old_id >= 0}
        for name in ("unk_id", "bos_id", "eos_id", "pad_id"):
            setattr(spec, name, moved.get(getattr(spec, name), -1))
        spec.vocab_size, spec.byte_fallback = len(vocabulary), vocabulary.byte_fallback
        # These are splits by the old entries, which older versions check on loading.
        if hasattr(proto, "self_test_data"):
            proto.ClearField("self_test_data")
        content = base64.b64encode(proto.SerializeToString()).decode()
        return SentencePieceEncoder(replace(model, content=content), origin)
