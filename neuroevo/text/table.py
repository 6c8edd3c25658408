"""Tables as text, for a terminal or a Markdown page."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate


def text_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    labels: int = 1,
    markdown: bool = False,
) -> str:
    """The first `labels` columns go to the left, and the figures after them to the right."""
    sides = ["left"] * labels + ["right"] * (len(headings) - labels)
    style = "pipe" if markdown else "plain"
    return tabulate(list(rows), headings, style, disable_numparse=True, colalign=sides)
