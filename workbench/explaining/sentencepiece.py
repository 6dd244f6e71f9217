"""A SentencePiece model, replayed from its pieces and scores."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from workbench.adapters.sentencepiece import SentencePieceEncoder
from workbench.explaining import bpe
from workbench.explaining.pipeline import Pipeline, by_word
from workbench.explaining.records import Derivation, Part
from workbench.explaining.unigram import UNKNOWN_PENALTY, Lattice

# The numbers of sentencepiece_model.proto.
_NORMAL, _USER_DEFINED, _UNUSED, _BYTE = 1, 4, 5, 6
_MODELS = {1: "Unigram", 2: "BPE", 3: "Word", 4: "Character"}


def pipeline(encoder: SentencePieceEncoder) -> Pipeline:
    replay = _Replay(base64.b64decode(encoder.model.content))
    return Pipeline(replay.name, "", replay.derive, replay.normalizer, replay.normalize)


class _Replay:
    def __init__(self, content: bytes) -> None:
        import sentencepiece
        from sentencepiece import sentencepiece_model_pb2

        proto = vars(sentencepiece_model_pb2)["ModelProto"].FromString(content)
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=content)
        self.name = _MODELS[proto.trainer_spec.model_type]
        self.normalizer = f"{proto.normalizer_spec.name or 'SentencePiece'}, with ▁ for a space"
        self._unknown = self._processor.unk_id()
        pieces = [(i, each.piece, each.score, each.type) for i, each in enumerate(proto.pieces)]
        self._bytes = {int(p[3:5], 16): i for i, p, _, kind in pieces if kind == _BYTE}
        self._unused = {i for i, _, _, kind in pieces if kind == _UNUSED}
        self._kept_whole = {p.encode() for _, p, _, kind in pieces if kind == _USER_DEFINED}
        whole = sorted((piece.decode() for piece in self._kept_whole), key=len, reverse=True)
        units = "▁[^▁]*|[^▁]+" if self.name == "Word" else "|".join([*map(re.escape, whole), "."])
        self._units = re.compile(units, re.DOTALL)
        usable = [piece for piece in pieces if piece[3] in (_NORMAL, _USER_DEFINED, _UNUSED)]
        if self.name == "Unigram":
            # A symbol that the user defined scores so that it beats any split of itself.
            entries = {
                piece: (i, score if kind == _NORMAL else 0.1 * (len(piece.encode()) - 1))
                for i, piece, score, kind in usable
                if kind != _UNUSED
            }
            worst = min((score for _, _, score, kind in usable if kind == _NORMAL), default=0.0)
            penalty = worst - UNKNOWN_PENALTY
            self._lattice = Lattice(entries, self._unknown, penalty, self._byte_ids, "f")
        else:
            scores = sorted({score for _, _, score, kind in usable if kind != _USER_DEFINED})
            rank = {score: at for at, score in enumerate(reversed(scores))}
            self._ranks = {p.encode(): (rank.get(score, 0), i) for i, p, score, _ in usable}

    def normalize(self, text: str) -> str:
        return str(self._processor.normalize(text))

    def derive(self, text: str) -> Iterator[Derivation]:
        if not (text := self.normalize(text)):
            return
        if self.name == "Unigram":
            yield from by_word(self._lattice.derive(text))
            return
        leaves, at = [], 0
        for unit in map(str.encode, self._units.findall(text)):
            _, i = self._ranks.get(unit, (0, self._unknown))
            leaves.append(Part(i, unit, at, at + len(unit), 0.0, i == self._unknown))
            at += len(unit)
        found = bpe.merged(text.encode(), leaves, self._ranking)
        for word in by_word(replace(found, parts=self._finished(found))):
            yield word if self.name == "BPE" else replace(word, method="lookup", leaves=())

    def _ranking(self, left: Part, right: Part) -> tuple[int, int] | None:
        if self.name != "BPE" or not self._kept_whole.isdisjoint((left.content, right.content)):
            return None
        return self._ranks.get(left.content + right.content)

    def _byte_ids(self, content: bytes) -> list[int] | None:
        return [self._bytes[byte] for byte in content] if len(self._bytes) == 256 else None

    def _finished(self, found: Derivation) -> tuple[Part, ...]:
        """Unused entries come apart again, and unknown characters become bytes or one token."""
        made = {merge.result: merge for merge in found.merges if merge.result.id in self._unused}

        def used(parts: Sequence[Part]) -> Iterator[Part]:
            for part in parts:
                yield from used((made[part].left, made[part].right)) if part in made else (part,)

        parts: list[Part] = []
        for is_unknown, run in groupby(used(found.parts), lambda part: part.unknown):
            some = list(run)
            if is_unknown:
                low, high = some[0].start, some[-1].end
                ids = self._byte_ids(lost := found.content[low:high])
                fused = Part(self._unknown, lost, low, high, 0.0, True)
                some = bpe.byte_parts(lost, low, ids) if ids else [fused]
            parts += some
        return tuple(parts)
