"""The commands that give the figures of a comparison."""

import shlex
from collections.abc import Mapping, Sequence

from workbench.shell_commands import pinned, shell_command
from workbench.tokens import Encoder
from workbench.ui.compare.matched import training_arguments
from workbench.ui.session import state


def compare_commands(encoders: Mapping[str, Encoder], flags: Sequence[str]) -> list[str]:
    """A tokenizer that exists only on the page is first trained into a file."""
    commands, names = [], []
    for number, (shown, encoder) in enumerate(encoders.items(), 1):
        name, origin = state.command_line_name(shown), encoder.origin
        if name is None and (recipe := training_arguments(shown, encoder)):
            name = f"{number}-{origin.algorithm}.json"
            commands.append(shlex.join(["workbench", "train", *recipe, "-o", name]))
        elif name is not None:
            name = pinned(name, origin)
        names.append(name or shown)
    return [*commands, shell_command("compare", names, flags)]
