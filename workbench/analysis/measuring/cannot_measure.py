"""How a measure declines, so that the others can stand."""

from workbench.errors import WorkbenchError


class CannotMeasureError(WorkbenchError):
    """The input does not allow this measure. Leave it out, and give the message as the reason."""
