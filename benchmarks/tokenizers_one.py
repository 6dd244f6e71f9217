"""Run by the Python of tokenizers 1.0's environment: print the seconds of each first pass.

The arguments are a tokenizer.json and the number of passes. The texts come as JSON on stdin.
"""

import json
import sys
import time
from importlib import import_module


def first_pass(path: str, texts: list[str]) -> float:
    tokenizer = import_module("tokenizers").Tokenizer.from_file(path).compile()
    start = time.perf_counter()
    encoded = tokenizer.encode_batch(texts, add_special_tokens=False)
    seconds = time.perf_counter() - start
    assert len(encoded) == len(texts)
    return seconds


if __name__ == "__main__":
    given = json.load(sys.stdin)
    print(json.dumps([first_pass(sys.argv[1], given) for _ in range(int(sys.argv[2]))]))
