import pytest
from shared import ROOT

import rulekit

FORMAT_1 = sorted((ROOT / "tests" / "fixtures").glob("format_1_*.yaml"))


@pytest.mark.filterwarnings("ignore::rulekit.notices.RulekitWarning")
@pytest.mark.parametrize("saved", FORMAT_1, ids=lambda path: path.stem)
def test_the_suffix_picks_the_format(saved, cli, tmp_path):
    rules = rulekit.load(saved)
    for name, text in {"a.py": rules.to_python(), "a.PMML": rules.to_pmml(), "a.dmn": rules.to_dmn()}.items():
        assert cli("export", saved, "--out", tmp_path / "new" / name).status == 0
        assert (tmp_path / "new" / name).read_bytes() == text.encode()
    assert cli("export", saved, "--out", tmp_path / "a.xlsx").status == 0
    assert (tmp_path / "a.xlsx").read_bytes().startswith(b"PK")


def test_another_suffix_is_refused(cli, tmp_path):
    result = cli("export", FORMAT_1[0], "--out", tmp_path / "rules.sql")
    assert result.status == 2
    assert ".py, .xlsx, .pmml or .dmn" in result.err and "rulekit sql" in result.err
    assert not list(tmp_path.iterdir())
