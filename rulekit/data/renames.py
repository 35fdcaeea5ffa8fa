"""Which of a frame's columns are a file's columns under new names."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from rulekit.data.spellings import match_names


def former_names(header: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """For each of `names` that is new, the name in `header` that it has replaced, if there is one.

    The two are alike but for letter case and punctuation, or the new one stands where the old one stood.
    """
    read, present = set(header), set(names)
    gone, new = [name for name in header if name not in present], [name for name in names if name not in read]
    if not gone or not new:
        return {}
    former = {name: gone[place] for name, place in match_names(new, gone).items()}
    restored = [former.get(name, name) for name in names]
    unmatched = set(gone) - set(former.values())
    runs = SequenceMatcher(None, header, restored, autojunk=False).get_opcodes()
    for _, old_start, old_end, start, end in runs:
        olds, news = header[old_start:old_end], restored[start:end]
        if len(olds) == len(news) and unmatched.issuperset(olds) and read.isdisjoint(news):
            former.update(zip(news, olds, strict=True))
    return former
