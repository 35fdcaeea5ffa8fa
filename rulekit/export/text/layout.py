"""Lines and tables of plain text, measured in a terminal's cells."""

from collections.abc import Sequence

from rich.cells import cell_len

WIDTH = 100


def padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def wrapped(text: str, width: int = WIDTH, after: str = " ") -> list[str]:
    """Lines of at most `width`, broken only at the space that ends `after`. A longer piece stays whole."""
    if cell_len(text) <= width:
        return [text]
    first, *pieces = text.split(after)
    lines, ending = [first], after.removesuffix(" ")
    for piece in pieces:
        if cell_len(lines[-1] + after + piece + ending) <= width:
            lines[-1] += after + piece
        else:
            lines[-1] += ending
            lines.append(piece)
    return lines


def table_lines(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Cells in columns: the first `left` of them aligned to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def aligned(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return cell + gap if at < left else gap + cell

    return ["  ".join(aligned(at, cell) for at, cell in enumerate(row)).rstrip() for row in rows]
