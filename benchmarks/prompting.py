"""Counting a file of requests, against transformers' `apply_chat_template`."""

import json
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import workbench as wb
from benchmarks.harness import Row, Setup, against, best_of, documents

REQUESTS = 2000
MODEL = "HuggingFaceTB/SmolLM3-3B"


def prompting(setup: Setup) -> Iterator[Row]:
    from transformers import AutoTokenizer

    corpus = documents(setup.path(setup.corpora[0], "test"))
    words = cycle(w for text in corpus for w in text.split() if len(w) < 20 and w.isalpha())
    turns = (("system", 30), ("user", 150))
    encoder, peer = wb.load(MODEL), AutoTokenizer.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "requests.jsonl")).open("w", encoding="utf-8") as file:
            for _ in range(REQUESTS):
                messages = [{"role": r, "content": " ".join(islice(words, n))} for r, n in turns]
                print(json.dumps({"body": {"messages": messages}}), file=file)

        def ours() -> list[int]:
            return list(wb.count_prompt({MODEL: encoder}, path).prompts[MODEL])

        def theirs() -> list[int]:
            chats = [
                json.loads(line)["body"]["messages"] for line in path.read_bytes().splitlines()
            ]
            ids = peer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)
            return list(map(len, ids))

        if ours() != theirs():
            raise RuntimeError("The two give different counts.")
        what = f"Counts, their parts and advice for {REQUESTS:,} requests, SmolLM3"
        seconds = best_of(setup.repeats, ours), best_of(setup.repeats, theirs)
        yield against(what, seconds[0], "apply_chat_template, totals only", seconds[1])
