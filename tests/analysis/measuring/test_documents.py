import random

import regex

from workbench.analysis.measuring.documents import documents_of

# One of each kind of character that the rules for clusters tell apart.
KINDS = "aé中\r\n\0\u0301\u200d\u0600\u0903क\u094d\u1cf5\u1100\u1161\u11a8가각🦉🏽🇳ำ"


def test_clusters_start_where_the_regular_expression_says():
    draw = random.Random(0)
    texts = ["".join(draw.choices(KINDS, k=draw.randrange(5))) for _ in range(5000)]
    documents = documents_of(texts)
    expected = [
        offset + at
        for text, offset in zip(texts, documents.offsets.tolist(), strict=False)
        for at in (*(found.start() for found in regex.finditer(r"\X", text)), len(text))
    ]
    assert documents.cluster_starts.tolist() == expected
