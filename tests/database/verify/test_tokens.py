import pytest
from sql_samples import AWKWARD, rule_set

from rulekit.database.verify.deployed import Deployed
from rulekit.database.verify.tokens import tokenize
from rulekit.errors import DataError
from rulekit.export.sql import DIALECTS
from rulekit.model.columns import Column
from rulekit.model.ruleset import Condition

RULES = rule_set(
    [Column("a-- b", "text", AWKWARD), Column("x", "number")],
    [([Condition("a-- b", "in", values=AWKWARD), Condition("x", "<=", -2.5)], "good")],
    "bad",
)


@pytest.mark.parametrize("name", DIALECTS)
@pytest.mark.parametrize("dbt", [False, True])
def test_a_changed_sign_is_found_among_awkward_text(name, dbt):
    sql = RULES.to_sql(name, table="crm.people", dbt=dbt)
    config = "{{ config(materialized='view',\n tags=['a']) }}\n" if dbt else ""
    deployed = Deployed(config + sql.replace("-2.5", "2.5"), DIALECTS[name])
    assert deployed.is_query and "crm" in deployed.table.lower() and "people" in deployed.table.lower()
    [alteration] = deployed.alterations([RULES.to_sql(name, table="t")])
    assert alteration.endswith("has 2.5 where the rules have -2.5")


def test_an_open_quote_is_one_message():
    with pytest.raises(DataError, match="not closed"):
        tokenize("SELECT 'a", DIALECTS["duckdb"])
