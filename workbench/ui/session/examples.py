"""Short texts that each show something about tokenizers. The first is the one the app opens on."""

EXAMPLES = {
    "Prose": (
        "A tokenizer cuts text into pieces. Common words stay whole, while rarer ones, like "
        "unputdownable, fall apart.\nWhat it has never seen, it spells out: naïve 🦉"
    ),
    "Numbers": "In 1999 it cost $1,234.50; by 2024, $12345.\n127 + 677 = 804\n3.14159, 1e-9, ½",
    "Code": 'def read_all(path):\n    with open(path) as f:\n        return f.read() + "\\n"',
    "Emoji": "One owl 🦉, a thumb 👍🏽, a family 👨‍👩‍👧 and a flag 🇳🇿",
    "Scripts": (
        "Привет, мир\nمرحبا بالعالم\nשלום עולם\nनमस्ते दुनिया\n你好，世界\ncaf\u00e9 is not cafe\u0301"
    ),
    "White space": "one space, two  spaces,\ta tab\n\nno-break\u00a0space, zero\u200bwidth, end ",
    "Special tokens": "The first text<EOS>and the second<EOS><pad><pad>",
}
