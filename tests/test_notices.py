from collections import Counter

from rulekit.notices import STAGES


def test_no_two_notices_share_a_code():
    codes = Counter(code for stage in STAGES for code in (*stage.KEPT, *stage.PASSING))
    assert [code for code, uses in codes.items() if uses > 1] == []
