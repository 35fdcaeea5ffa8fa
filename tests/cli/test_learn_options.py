"""The learning options as they are typed on a command line."""

from dataclasses import fields

import pytest

from rulekit.api import learn as api
from rulekit.errors import RulekitError
from rulekit.options import Options


@pytest.fixture
def parsed(cli, tmp_path, monkeypatch):
    """The options that reach the library."""
    seen = {}

    def stop(data, target, progress, **options):
        seen.update(options)
        raise RulekitError("stopped")

    monkeypatch.setattr(api, "learn", stop)
    (file := tmp_path / "rows.csv").write_text("Income,Debt,Loss,Month,y\n1,2,3,4,a\n5,6,7,8,b\n")

    def run(*args):
        assert "stopped" in cli("learn", file, "--target", "y", *args).err
        return seen

    return run


@pytest.mark.parametrize(
    ("args", "name", "value"),
    [
        ("--budget 0.1", "budget", 0.1),
        ("--budget 7%", "budget", 0.07),
        ("--min-precision 57%", "min_precision", 0.57),
        ("--min-cases 20", "min_cases", 20),
        ("--min-cases 2%", "min_cases", 0.02),
        ("--monotone income=down,debt=up", "monotone", {"Income": "down", "Debt": "up"}),
        ("--step income=500 --step debt=0.5", "step", {"Income": 500, "Debt": 0.5}),
        ("--amounts loss,debt", "amounts", ["Loss", "Debt"]),
        ("--above 500", "above", 500),
        ("--time month", "time", "Month"),
        ("--group month", "group", "Month"),
        ("--frequency loss", "frequency", "Loss"),
    ],
)
def test_forms(parsed, args, name, value):
    assert repr(parsed(*args.split())[name]) == repr(value)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--budget tenth", "--budget takes a number, such as 0.1 or 10%, not 'tenth'"),
        ("--budget %", "--budget takes a number"),
        ("--monotone income", "--monotone takes COLUMN=up|down"),
        ("--step income=many", "--step takes COLUMN=NUMBER"),
    ],
)
def test_malformed(cli, args, message):
    result = cli("learn", "rows.csv", "--target", "y", *args.split())
    assert result.status == 2
    assert message in result.err


def test_help_leads_with_the_everyday_options_and_lists_all(cli):
    text = cli("learn", "--help").out
    everyday = text.split("Everyday options:")[1].split("\n\n")[0]
    assert "--target" in everyday and "--budget" in everyday and everyday.count("\n  --") <= 8
    assert all(f"\n  --{option.name.replace('_', '-')} " in text for option in fields(Options))
