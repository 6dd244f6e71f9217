"""Telling source code by its file's name."""

from workbench.errors import Message, NamedOption
from workbench.text.sources import Input

_SUFFIXES = frozenset(
    f".{suffix}"
    for family in (
        "py pyi pyx pyw r jl m lua rb pl pm php sh bash zsh ps1 bat sql tcl",
        "c h cc cpp cxx hh hpp cu cs go rs zig nim swift mm d f f90 asm v sv vhd sol",
        "java kt kts scala groovy dart clj lisp el hs ml fs ex exs erl vb pas",
        "js jsx mjs cjs ts tsx vue svelte css scss html htm xml yaml yml toml proto cmake mk tf",
    )
    for suffix in family.split()
)
_NAMES = ("Makefile", "Dockerfile", "CMakeLists.txt", "Rakefile")


def is_source_code(source: Input) -> bool:
    return source.suffix in _SUFFIXES or source.name.endswith(_NAMES)


def warn_of_source_code(source: Input) -> None:
    if source.options.unit is None and is_source_code(source):
        source.notify(
            "source code",
            Message(
                f"{source.name!r} is source code, but is read a line at a time, so line breaks and "
                f"the indentation after them are never seen. Give ",
                NamedOption("unit", "file"),
                ".",
            ),
        )
