"""Inspect: how does this text split, and why?"""

from workbench.ui.picker import tokenizer_picker

tokenizer_picker()
