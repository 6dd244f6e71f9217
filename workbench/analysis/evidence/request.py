"""Which slow measures are asked for."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.analysis.measuring.documents import Documents, documents_of
from workbench.analysis.measuring.syntax import LANGUAGES
from workbench.analysis.measuring.unseen import listed
from workbench.errors import Message, NamedOption, SettingError
from workbench.text.sources import Configured, Upload

_TABLES = (pd.DataFrame, Mapping, str, os.PathLike, Upload, Configured)


@dataclass(frozen=True, eq=False)
class EvidenceRequest:
    # The topics of `results.TOPICS`.
    topics: frozenset[str]
    fit_on: Documents | None
    language: str | None
    segmented_words: Any

    @classmethod
    def of(
        cls,
        fit_on: Iterable[str] | None = None,
        predictability: bool = False,
        robustness: bool = False,
        syntax: str | None = None,
        segmented_words: Any = None,
    ) -> "EvidenceRequest":
        """From the options of `wb.compare`, which are refused here, before any work."""
        for name, value in (("predictability", predictability), ("robustness", robustness)):
            if not isinstance(value, bool):
                raise _refusal(name, value, "Give True or False.")
        language = syntax.strip().lower() if isinstance(syntax, str) else None
        if syntax is not None and language not in LANGUAGES:
            raise _refusal("syntax", syntax, f"There are grammars for {listed(LANGUAGES)}.")
        if segmented_words is not None and not isinstance(segmented_words, _TABLES):
            remedy = "Give a DataFrame, a file, or a dictionary from each word to its parts."
            raise _refusal("segmented_words", segmented_words, remedy)
        asked = {
            "predictability": predictability or fit_on is not None,
            "robustness": robustness,
            "syntax": syntax is not None,
            "segmented_words": segmented_words is not None,
        }
        fit = None if fit_on is None else documents_of(fit_on)
        return cls(frozenset(filter(asked.get, asked)), fit, language, segmented_words)


def _refusal(option: str, value: object, remedy: str) -> SettingError:
    return SettingError(Message(NamedOption(option), f" cannot be {value!r:.60}."), remedy)
