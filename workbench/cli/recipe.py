"""The options that `train` and `sweep` share."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Argument, Option

from workbench.cli.arguments import as_typed
from workbench.errors import SettingError
from workbench.text.sources import Source

Corpora = Annotated[
    list[str], Argument(metavar="CORPUS", help="Files, folders, patterns, or - for standard input.")
]
HoldOut = Annotated[
    float, Option(metavar="SHARE", help="The share of documents to leave out, such as 0.05.")
]
SchemeOption = Annotated[
    str,
    Option(
        metavar="NAME",
        help="How subword, compact and phrase cut words: unicode suits any script, and "
        "tensor2tensor gives that library's ids.",
    ),
]
GroupExponent = Annotated[
    float | None,
    Option(metavar="X", help="Weights the groups: 0 for equal shares, 1 for the corpus's own."),
]


@dataclass(frozen=True)
class RecipeFlags:
    """A command takes all of these by declaring `recipe: RecipeFlags = USUAL`."""

    scheme: SchemeOption = "tensor2tensor"
    seed: Annotated[int, Option(metavar="N", help="Decides which documents are held out.")] = 0
    step: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:MODES[:DATASETS]]",
            help="A text step: tokenize, clean_english, char_cut, lowercase, nfc, nfd, nfkc or "
            "nfkd. May be repeated, and runs in the order given.",
        ),
    ] = None
    ds_id: Annotated[
        str | None,
        Option(metavar="NAME", parser=as_typed, help="The corpus's dataset id, for the steps."),
    ] = None
    reserved_token: Annotated[
        list[str] | None,
        Option(metavar="TOKEN", help="A token to reserve after <pad> and <EOS>. May be repeated."),
    ] = None
    special_token: Annotated[
        list[str] | None,
        Option(metavar="TOKEN", help="One more special token. May be repeated."),
    ] = None
    pad_token: Annotated[
        str | None,
        Option(metavar="TOKEN", parser=as_typed, help="Your own spelling of the pad token."),
    ] = None
    begin_token: Annotated[
        str | None,
        Option(metavar="TOKEN", parser=as_typed, help="Your own spelling of the begin token."),
    ] = None
    end_token: Annotated[
        str | None,
        Option(metavar="TOKEN", parser=as_typed, help="Your own spelling of the end token."),
    ] = None
    add_around: Annotated[
        str | None,
        Option(metavar="WHICH", help="The tokens added round a text: end, begin, both or none."),
    ] = None
    spare_ids: Annotated[
        int, Option(metavar="N", help="Ids kept free for later special tokens, within the size.")
    ] = 0
    chat_template: Annotated[
        str | None,
        Option(
            metavar="TEMPLATE", help="chatml, a file, or Jinja text. Its tokens get one id each."
        ),
    ] = None
    pattern: Annotated[
        str | None,
        Option(
            metavar="NAME",
            parser=as_typed,
            help="Where bpe cuts words: gpt2, cl100k_base, o200k_base or a regular expression.",
        ),
    ] = None
    byte_fallback: Annotated[
        bool, Option("--byte-fallback", help="Have unigram write unseen characters as bytes.")
    ] = False
    minimum_threshold: Annotated[
        int, Option(metavar="N", help="The lowest count that the search may ask of an entry.")
    ] = 1
    maximum_threshold: Annotated[
        int | None,
        Option(metavar="N", help="The highest. If left out, 1000, or more where the size needs."),
    ] = None
    maximum_subtoken_length: Annotated[
        int, Option(metavar="N", help="Learn only entries shorter than this.")
    ] = 200
    maximum_digits: Annotated[
        int | None,
        Option(metavar="N", help="The most digits in an entry. 1 splits all numbers alike."),
    ] = None
    maximum_words: Annotated[
        int, Option(metavar="N", help="The most words in an entry of phrase.")
    ] = 8
    drop_repeats: Annotated[
        bool, Option("--drop-repeats", help="Count each distinct document once.")
    ] = False

    def keywords(self) -> dict[str, Any]:
        """As `train` and `sweep` take them."""
        from workbench.subword.tokenizer import Tokenizer
        from workbench.text.chat_template import names_a_file

        given = asdict(self)
        given["special_tokens"] = [*map(as_typed, given.pop("special_token") or [])]
        if self.chat_template and not names_a_file(self.chat_template):
            given["chat_template"] = as_typed(self.chat_template)
        steps, reserved = given.pop("step") or [], given.pop("reserved_token") or []
        return given | {
            "steps": [*map(as_typed, steps)],
            "reserved_tokens": [*Tokenizer.RESERVED_TOKENS, *map(as_typed, reserved)],
        }


USUAL = RecipeFlags()


def groups_of(
    corpora: list[Source], column: str | None, exponent: float | None
) -> list[str] | None:
    if column is None:
        if exponent is not None:
            raise SettingError(
                "--group-exponent weights groups.", "Give their column with --group."
            )
        return None
    from workbench.analysis.measuring.group_labels import read_groups

    return read_groups(corpora, column)
