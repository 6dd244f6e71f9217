"""The `--report` option of `compare` and `review`."""

from collections.abc import Iterable
from pathlib import Path

from workbench.errors import SettingError
from workbench.files import files_at, same_file


def check_report_name(report: str | None, inputs: Iterable[str]) -> None:
    if report is None:
        return
    if not report.lower().endswith((".html", ".htm")):
        raise SettingError(
            f"The report is HTML, so {report!r} is the wrong name.", "End it in .html."
        )
    if any(
        Path(report) == Path(each) or any(same_file(report, file) for file in files_at(each))
        for each in inputs
    ):
        raise SettingError(f"The report would replace the corpus {report!r}.", "Name another file.")
