"""Patterns for Oniguruma, the regular expression engine of the tokenizers library."""


def literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):X}}}" for character in text)
