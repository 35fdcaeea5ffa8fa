"""The ways in which a cell can fail to be read. Whoever catches these knows the column and the line."""

from collections.abc import Sequence


class Unreadable(Exception):
    """`problem` completes the sentence "... has this text, which ..."."""

    def __init__(self, text: str, problem: str, remedy: str | None = None) -> None:
        super().__init__(text, problem, remedy)
        self.text, self.problem, self.remedy = text, problem, remedy


class Strays(Unreadable):
    """Cells that are not of the type that learning tried."""

    def __init__(self, texts: Sequence[str], kind: str, fitting: int) -> None:
        super().__init__(texts[0], f"is not {kind}")
        self.texts, self.fitting = texts, fitting  # both distinct; markers are in neither
