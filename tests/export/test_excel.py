import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from openpyxl import load_workbook
from shared import EXAMPLES, unavailable
from sql_samples import rule_set

import rulekit
from rulekit.errors import ExportError
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Rule

RISKY = [
    "=1+1",
    "+1",
    "-1",
    "@SUM(1)",
    "{=1+1}",
    "https://example.com",
    "007",
    "1/2",
    "TRUE",
    "<r>x</r>",
    "中文",
]


def table(path, sheet):
    """The rows below the headings, each by heading. Of two equal headings the first counts."""
    rows = list(load_workbook(path)[sheet].iter_rows(values_only=True))
    top = next(at for at, row in enumerate(rows) if row[0] == "Rule")
    return [dict(reversed(list(zip(rows[top], row, strict=True)))) for row in rows[top + 1 :]]


def test_a_column_per_field_and_a_row_per_rule(tmp_path):
    columns = [
        Column("age", "number"),
        Column("plan", "text", ("a", "b", "not c")),
        Column("idle", "integer"),
    ]
    young = (
        Condition("age", "<=", 30.5),
        Condition("plan", "in", values=("a", "b")),
        Condition("age", ">", 18.0),
    )
    other = (Condition("plan", "not in", values=("not c",), or_missing=True),)
    rules = [Rule("R1", young, "bad", name="Young", action="Call"), Rule("R2", other, "good", stability=0.2)]
    rule_set(columns, rules, "good").to_excel(tmp_path / "rules.xlsx")
    rows = table(tmp_path / "rules.xlsx", "Rules")
    assert [[row[key] for key in ("Rule", "Name", "age", "plan", "target", "Action")] for row in rows] == [
        ["R1", "Young", "18 < age <= 30.5", "one of a, b", "bad", "Call"],
        ["R2", None, None, 'not "not c" (or missing)', "good", None],
        ["default", None, None, None, "good", None],
    ]
    assert "idle" not in rows[0]
    assert rows[1]["Remarks"].startswith("fragile")


def test_the_figures_and_the_evidence_are_numbers(tmp_path):
    customers = rulekit.read_table(EXAMPLES / "customers.csv")
    rules = rulekit.learn(customers, target="churn")
    rules.to_excel(tmp_path / "rules.xlsx")
    by_rule = (customers.churn == "yes").groupby(rules.apply(customers).rule)
    rows = table(tmp_path / "rules.xlsx", "Rules")
    assert {row["Rule"]: row["Rows"] for row in rows} == by_rule.size().to_dict()
    assert {row["Rule"]: row["Rate of yes"] for row in rows} == pytest.approx(by_rule.mean().to_dict())
    assert rows[-1]["Caught so far"] == pytest.approx(1)
    conditions = [condition for rule in rules.rules for condition in rule.conditions]
    evidence = table(tmp_path / "rules.xlsx", "Evidence")
    assert [row["Gain"] for row in evidence] == pytest.approx([condition.gain for condition in conditions])
    assert [row["Split"] for row in evidence] == [each.split and each.split.id for each in conditions]


def test_text_stays_text_once_libreoffice_has_opened_and_saved_it(tmp_path):
    if not shutil.which("soffice"):
        unavailable("LibreOffice is not installed")
    column = Column("=A1", "text", tuple(RISKY))
    rules = [
        Rule(text, (Condition("=A1", "in", values=(text,)),), text, name=text, note=text, action=text)
        for text in RISKY
    ]
    rule_set([column], rules, RISKY[0], classes=RISKY).to_excel(tmp_path / "rules.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved", "rules.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for path in (tmp_path / "rules.xlsx", tmp_path / "saved" / "rules.xlsx"):
        for row, text in zip(table(path, "Rules"), RISKY, strict=False):
            assert [row[key] for key in ("Rule", "Name", "=A1", "target", "Action", "Note")] == [text] * 6
        cells = [cell for sheet in load_workbook(path) for row in sheet.iter_rows() for cell in row]
        assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_a_cell_too_long_for_excel_is_refused_and_the_old_file_stays(tmp_path):
    path, ruleset = tmp_path / "rules.xlsx", rule_set([], [], "good")
    path.write_text("earlier")
    with pytest.raises(ExportError, match="default under 'Note' has 40,000 characters"):
        replace(ruleset, default=replace(ruleset.default, note="x" * 40_000)).to_excel(path)
    assert path.read_text() == "earlier"


def test_the_heading_quotes_the_figure_that_the_rules_were_learned_for(tmp_path):
    rows = pd.DataFrame({"x": [9] * 200 + [1] * 600, "y": ["bad"] * 60 + ["good"] * 728 + ["bad"] * 12})

    def heading(**options):
        rulekit.learn(rows, "y", test=rows, **options).to_excel(tmp_path / "rules.xlsx")
        return load_workbook(tmp_path / "rules.xlsx")["Rules"]["A5"].value

    assert heading(budget=0.25).endswith("flagging 25.0% caught 83.3% of all bad.")
    assert heading(class_weight="balanced").endswith("flagging 25.0% caught 83.3% of all bad.")
    assert "the AUC was 0.821" in heading()
    assert "91.0% of the outcomes were right" in heading(style="compact")


def test_a_threshold_is_written_as_its_column_is(tmp_path):
    rate = Column("rate", "number", notation=Notation(decimal=".", unit="%"))
    rule_set([rate], [((Condition("rate", ">", 0.143),), "bad")], "good").to_excel(tmp_path / "rules.xlsx")
    assert table(tmp_path / "rules.xlsx", "Rules")[0]["rate"] == "> 14.3%"
    assert table(tmp_path / "rules.xlsx", "Evidence")[0]["Condition"] == "rate > 14.3%"
