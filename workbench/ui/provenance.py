"""A vocabulary's history in a sentence. It quotes users' names, so show it as plain text."""

from workbench.origin import Origin


def provenance(origin: Origin) -> str:
    corpus = origin.corpus
    if corpus is None:
        return f"Imported from {origin.source}." if origin.source else "Its history is unknown."
    documents = f"{corpus.documents:,} document{'' if corpus.documents == 1 else 's'}"
    held = "none held out"
    if corpus.held_out_documents:
        share = f"{corpus.hold_out * 100:g}%"
        held = f"{corpus.held_out_documents:,} held out ({share}, seed {corpus.seed})"
    name = corpus.name or "an unnamed corpus"
    return f"Trained on {name}: {documents}, {corpus.utf8_bytes:,} bytes, {held}."
