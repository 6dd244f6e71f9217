"""What Hugging Face's older files share: they hold a model, and nothing that surrounds it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.catalog.capabilities import HuggingFaceBacked, offering
from workbench.errors import VocabularyError
from workbench.exports.draft import Draft, Loaded, Request, check_entries, layers_left_out
from workbench.exports.format_names import export_as
from workbench.tokens import Encoder

_CONTENT = ("type", "vocab", "merges")


class BareModel:
    def __init__(self, request: Request, kind: str, format: str) -> None:
        base, backed = request.base, offering(request.base, HuggingFaceBacked)
        tokenizer = backed.hugging_face_backend() if backed else None
        if tokenizer is None or type(tokenizer.model).__name__ != kind:
            raise VocabularyError(
                f"The {format} format holds only a Hugging Face {kind} model, and this tokenizer "
                "is not one.",
                export_as("huggingface", "native"),
            )
        self._request, self._tokenizer = request, tokenizer
        self._document = json.loads(tokenizer.to_str())
        self.model: dict[str, Any] = self._document["model"]
        own = set(self.model["vocab"].values())
        self.entries = base.token_strings[: max(own) + 1]
        self._added = [t["content"] for t in self._document["added_tokens"] if t["id"] not in own]

    def draft(
        self,
        files: dict[str, bytes],
        read: Callable[..., Any],
        reader: str,
        read_as_usual: Callable[[Path], Encoder],
    ) -> Draft:
        """`read` takes the files' paths and the model's settings, and returns the model.

        `read_as_usual` has only the folder, and assumes the rest as the format's users do.
        """
        tokenizer, base = self._tokenizer, self._request.base
        settings = {k: v for k, v in self.model.items() if k not in _CONTENT and v is not None}

        def load(folder: Path) -> Loaded:
            model = read(*(str(folder / name) for name in files), **settings)
            found = [model.id_to_token(i) or "" for i in range(len(self.entries))]
            check_entries(self.entries, found)
            tokenizer.model = model
            tokenizer.encode_special_tokens = not base.recognises_specials
            return Loaded.of(read_as_usual(folder), completed)

        def completed(text: str) -> list[int]:
            return list(tokenizer.encode(text, add_special_tokens=False).ids)

        left_out = [*layers_left_out(self._request.encoder), *self._left_out()]
        return Draft(files, reader, load, base, left_out)

    def _left_out(self) -> list[str]:
        parts = [
            f"the {name} ({_described(part)})"
            for key, name in (("normalizer", "normalizer"), ("pre_tokenizer", "pre-tokenizer"))
            if (part := self._document[key])
        ]
        listed = ", ".join([*parts, "the model's settings and which tokens are special"])
        left_out = [f"Everything round the entries: {listed}."]
        if self._added:
            left_out.append(f"The tokens added to the model: {', '.join(self._added)}.")
        return left_out


def _described(part: dict[str, Any]) -> str:
    if part["type"] == "Sequence":
        return ", ".join(map(_described, part.get("normalizers") or part.get("pretokenizers", [])))
    casing = {True: ", lower-casing", False: ", keeping case", None: ""}[part.get("lowercase")]
    return f"{part['type']}{casing}"
