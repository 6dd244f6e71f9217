"""The aligned view: one text, with a row of pieces for each tokenizer."""

from workbench.ui.widgets.aligned_view.view import aligned_view

__all__ = ["aligned_view"]
