"""Telling source code by its file's name."""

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


def is_source_code(name: str, suffix: str) -> bool:
    return suffix in _SUFFIXES or name.endswith(_NAMES)
