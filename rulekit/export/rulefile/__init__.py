"""The rule file: YAML that people read and edit, and that holds a whole rule set."""

from os import PathLike, fspath
from pathlib import Path

from rulekit.errors import ExportError, RuleFileError
from rulekit.export.rulefile.fingerprints import digest
from rulekit.export.rulefile.reader import read
from rulekit.export.rulefile.syntax import Problem, parse
from rulekit.export.rulefile.writer import write
from rulekit.io.files import write_whole
from rulekit.model.ruleset import REMARKS, Rule, RuleSet

__all__ = ["MAX_BYTES", "SCHEMA", "is_edited", "load", "loads", "to_yaml"]

MAX_BYTES = 128 * 2**20
SCHEMA = Path(__file__).with_name("schema.json")


def to_yaml(ruleset: RuleSet, path: str | PathLike[str] | None = None) -> str:
    """The rule file's text, also written to `path` if one is given."""
    text = write(ruleset)
    if _is_as_learned(ruleset):
        text += _checksum_line(text)
    if len(text.encode()) > MAX_BYTES:
        raise ExportError(
            f"{len(ruleset.rules):,} rules make a file of more than {MAX_BYTES >> 20} MB, the most that can "
            "be loaded. Learn fewer, with max_rules, max_depth or min_cases."
        )
    if path is not None:
        write_whole({Path(path): text})
    return text


def load(path: str | PathLike[str]) -> RuleSet:
    """The rule set in a rule file. Figures that an edit has made untrue are left out."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RuleFileError(f"Cannot read the rule file {fspath(path)}: {error.strerror}.") from None
    return loads(data, fspath(path))


def loads(text: str | bytes, name: str = "The rule file") -> RuleSet:
    """The rule set in a rule file's text. `name` is what messages call it."""
    if len(text) > MAX_BYTES:
        raise RuleFileError(f"{name} is larger than {MAX_BYTES >> 20} MB, so it cannot be a rule file.")
    try:
        return read(parse(text.encode(errors="surrogatepass") if isinstance(text, str) else text))
    except Problem as problem:
        raise RuleFileError(f"{name}, {problem}") from None


def is_edited(path: str | PathLike[str]) -> bool:
    """Whether a file holds anything but what learning wrote, line ends aside. True if it cannot be read."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except (OSError, UnicodeError):
        return True
    body, _, last = text.rstrip().rpartition("\n")
    return f"{last}\n" != _checksum_line(f"{body}\n")


def _checksum_line(text: str) -> str:
    return f'checksum: "{digest(text)}"\n'


def _is_as_learned(ruleset: RuleSet) -> bool:
    """A rule set that holds a person's work gets no checksum, so that its file stays marked as edited."""
    if any(notice.code in ("edited", "refreshed") for notice in ruleset.notices):
        return False
    # Kept rules are a person's work too, but they are copies of what another file holds.
    return all(rule.figures is not None and (rule.kept or _is_unwritten(rule)) for rule in ruleset.all_rules)


def _is_unwritten(rule: Rule) -> bool:
    has_text = any(getattr(rule, key) is not None for key in REMARKS)
    return not has_text and all(c.split is not None or c.origin != "written" for c in rule.conditions)
