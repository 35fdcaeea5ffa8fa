"""What the reader takes from PyYAML. If one of these fails after an upgrade, PyYAML has changed."""

import pytest
import yaml

from rulekit.export.rulefile.syntax import Problem, Quoted, parse


def test_pyyaml_has_its_fast_parser():
    assert hasattr(yaml, "CBaseLoader"), "This PyYAML was built without libyaml. Install it from a wheel."


def test_events_tell_quoted_from_bare_and_give_lines():
    fields = parse(b"bare: 007\n\nquoted: '007'\nblank:\n")
    assert fields == {"bare": "007", "quoted": "007", "blank": None}
    assert (type(fields["bare"]), type(fields["quoted"])) == (str, Quoted)
    assert [fields.line_of(key) for key in fields] == [1, 3, 4]


def test_an_unreadable_byte_is_placed_by_bytes_and_not_by_letters():
    with pytest.raises(Problem, match="line 3: this is not readable text"):
        parse("a: 年龄年龄年龄年龄\nb: 1\nc: ".encode() + b"\xff\n")
