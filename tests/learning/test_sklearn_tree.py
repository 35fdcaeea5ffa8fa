"""An imported tree must answer as scikit-learn does, on rows that it has never seen too. The rows are synthetic."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rulekit
from rulekit.errors import OptionError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERS, CODED = ["ratio", "age", "huge", "member"], ["plan", "region", "grade"]


def customers(seed, rows=600):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "ratio": rng.random(rows).round(3),
            "age": rng.integers(18, 80, rows),
            "huge": rng.integers(2**24, 2**40, rows),
            "member": rng.random(rows) < 0.4,
            "plan": rng.choice(
                ["gold", "Gold", "basic", "o'neil", "rare"], rows, p=[0.3, 0.2, 0.3, 0.18, 0.02]
            ),
            "region": rng.choice(["north", "south"], rows),
            "grade": rng.choice([1, 2, 5, 7], rows),
        }
    )
    frame.loc[rng.random(rows) < 0.15, "ratio"] = np.nan
    frame.loc[rng.random(rows) < 0.15, "plan"] = np.nan
    risk = (
        frame.ratio.fillna(1.5)
        + (frame.plan == "Gold")
        - frame.plan.isna()
        + (frame.grade == 5)
        + frame.member
    )
    return frame.assign(bad=np.where(risk + frame.age / 60 + rng.normal(0, 0.7, rows) > 2.4, "yes", "no"))


def after(encoder, numbers="passthrough", **options):
    columns = make_column_transformer((encoder, CODED), (numbers, NUMBERS), sparse_threshold=0)
    return make_pipeline(columns, DecisionTreeClassifier(max_leaf_nodes=60, random_state=0, **options))


def beside_thresholds(tree, frame, names):
    """For each split, a row that reaches it, with values on and beside its threshold in both precisions."""
    reached, rows = tree.decision_path(frame[names]).tocsc(), []
    for node in np.flatnonzero((tree.tree_.feature >= 0) & np.isfinite(tree.tree_.threshold)):
        cut = tree.tree_.threshold[node]
        singles = [float(np.nextafter(np.float32(cut), np.float32(end))) for end in (-np.inf, cut, np.inf)]
        centres = [cut, *singles, (singles[0] + singles[1]) / 2, (singles[1] + singles[2]) / 2]
        values = [np.nextafter(centre, end) for centre in centres for end in (-np.inf, centre, np.inf)]
        row = frame[names].iloc[reached[:, node].indices[0]].to_dict()
        rows += [row | {names[tree.tree_.feature[node]]: value} for value in [*values, np.nan]]
    return pd.DataFrame(rows, dtype=float)


def in_sql(rules, rows):
    numbered = rows.assign(n=range(len(rows)))
    with duckdb.connect() as connection:
        connection.register("rows", numbered)
        return [
            found
            for (found,) in connection.sql(f"SELECT {rules.to_sql('duckdb')} FROM rows ORDER BY n").fetchall()
        ]


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_values_beside_each_float32_threshold_reach_the_same_leaf(splitter, tmp_path):
    frame, names = customers(1), NUMBERS[:3]
    tree = DecisionTreeClassifier(splitter=splitter, random_state=0).fit(frame[names], frame.bad)
    rulekit.from_sklearn(tree, frame, target="bad").to_yaml(tmp_path / "rules.yaml")
    rules = rulekit.load(tmp_path / "rules.yaml")
    doubles = beside_thresholds(tree, frame, names)
    for rows in (doubles, doubles.astype(np.float32)):
        pairs = set(zip(tree.apply(rows), rules.apply(rows).rule, strict=True))
        assert len(pairs) == len(set(tree.apply(rows))) == len({rule for _, rule in pairs}) > 100
        assert rules.predict(rows).tolist() == in_sql(rules, rows) == tree.predict(rows).tolist()


def test_thresholds_are_short():
    frame = pd.DataFrame({"x": [2.0, 3.0, 40.25, 40.75], "y": [0, 1, 1, 0]})
    rules = rulekit.from_sklearn(DecisionTreeClassifier().fit(frame[["x"]], frame.y), frame, "y")
    assert {condition.threshold for rule in rules.rules for condition in rule.conditions} == {2.5, 40.5}


PIPELINES = {
    "one-hot": lambda: after(OneHotEncoder(handle_unknown="ignore")),
    "dropped": lambda: after(OneHotEncoder(handle_unknown="ignore", drop="first"), class_weight="balanced"),
    "infrequent": lambda: after(
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="if_binary")
    ),
    "ordinal": lambda: after(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
    "ordinal with codes": lambda: after(
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, encoded_missing_value=9)
    ),
    "imputed": lambda: after(
        make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
        SimpleImputer(strategy="median"),
    ),
    "by position": lambda: make_pipeline(
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), slice(4, 7)),
            ("drop", [2]),
            remainder="passthrough",
        ).set_output(transform="pandas"),
        DecisionTreeClassifier(max_depth=6, random_state=0),
    ),
    "searched": lambda: GridSearchCV(
        after(OneHotEncoder(handle_unknown="ignore")), {"decisiontreeclassifier__max_depth": [4, 5]}, cv=2
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_becomes_rules_on_the_original_columns(name):
    frame, new = customers(2), customers(3, 2000).drop(columns="bad")
    model = PIPELINES[name]().fit(frame.drop(columns="bad"), frame.bad)
    new.loc[::7, "plan"], new.loc[::9, "grade"], new.loc[::11, "region"] = "GOLD", 3, np.nan
    new["age"] = new.age.mask(new.index % 13 == 0)
    for given in (frame, frame.head(5)):  # a few rows lack most categories and leaves
        rules = rulekit.from_sklearn(model, given, target="bad")
        assert {"plan", "ratio"} <= {column.name for column in rules.used_columns}
        assert rules.predict(new).tolist() == in_sql(rules, new) == model.predict(new).tolist()


def test_an_encoder_that_refuses_new_categories_and_an_array_without_names():
    frame = customers(4).dropna()
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier(random_state=0))
    model.fit(frame[CODED[:2]].to_numpy(), (frame.bad == "yes").astype(int))
    rules = rulekit.from_sklearn(model, frame[CODED[:2]].assign(y=(frame.bad == "yes").astype(int)), "y")
    assert rules.predict(frame).tolist() == model.predict(frame[CODED[:2]].to_numpy()).tolist()


def test_gains_are_measured_on_the_given_rows():
    frame, other = customers(5), customers(6)
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=3).fit(frame[NUMBERS], frame.bad)
    nodes = tree.tree_
    inner, weighed = np.flatnonzero(nodes.feature >= 0), nodes.impurity * nodes.n_node_samples
    falls = weighed[inner] - weighed[nodes.children_left[inner]] - weighed[nodes.children_right[inner]]
    rules = rulekit.from_sklearn(tree, frame, "bad")
    assert [split.gain for split in rules.tree.splits] == pytest.approx(falls / nodes.n_node_samples[inner])
    assert rules.predict_proba(other).to_numpy() == pytest.approx(tree.predict_proba(other[NUMBERS]))
    again = rulekit.from_sklearn(tree, other, "bad")
    assert again.training.accuracy == pytest.approx(tree.score(other[NUMBERS], other.bad))
    assert again.tree.splits[0].gain != rules.tree.splits[0].gain


@pytest.mark.parametrize("rows", [600, 4])
def test_every_export_and_check_work_on_it(rows, tmp_path, cli):
    frame = customers(7)
    model = after(OneHotEncoder()).fit(frame, frame.bad)
    rules = rulekit.from_sklearn(model, frame.head(rows), "bad")
    saved = tmp_path / "rules.yaml"
    rules.to_yaml(saved)
    assert rulekit.load(saved).rules == rules.rules
    assert "scikit-learn" in rules.to_html()
    assert "(decided)" not in repr(rules) + repr(rules.tree) + repr(rules.explain(frame.iloc[0]))
    for suffix in ("py", "xlsx", "pmml", "dmn"):
        assert cli("export", saved, "--out", tmp_path / f"rules.{suffix}").status == 0
    assert rules.evaluate(frame).scores.accuracy == pytest.approx(model.score(frame, frame.bad))


def test_a_tree_with_one_leaf_is_a_default():
    frame = customers(8)
    tree = DecisionTreeClassifier(ccp_alpha=1).fit(frame[NUMBERS], frame.bad)
    assert rulekit.from_sklearn(tree, frame, "bad").predict(frame).tolist() == list(
        tree.predict(frame[NUMBERS])
    )


def test_what_cannot_be_imported_is_refused_by_name():
    frame = customers(9)
    tree = DecisionTreeClassifier(max_depth=2).fit(frame[NUMBERS], frame.bad)
    gaps = pd.DataFrame(
        {"x": pd.Series(["a", None, np.nan] * 2, dtype=object), "bad": ["no", "no", "yes"] * 2}
    )
    for model, rows, message in [
        (RandomForestClassifier(), frame, "not a RandomForestClassifier"),
        (DecisionTreeClassifier(), frame, "not been fitted"),
        (after(OneHotEncoder(), StandardScaler()).fit(frame, frame.bad), frame, "StandardScaler"),
        (after(OneHotEncoder()).fit(frame, frame.bad), frame.assign(plan="new"), "cannot score these rows"),
        (tree, frame.rename(columns={"age": "Age"}), "lacks the column 'age'.*'Age'"),
        (tree, frame.assign(age="old"), "takes 'age' as numbers"),
        (tree, frame.assign(bad="maybe"), "never holds"),
        (
            make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(gaps[["x"]], gaps.bad),
            gaps,
            "None and NaN",
        ),
    ]:
        with pytest.raises(rulekit.RulekitError, match=message):
            rulekit.from_sklearn(model, rows, "bad")


def test_the_notation_of_a_file_stays_with_the_rules(tmp_path):
    (tmp_path / "rows.csv").write_text("kg;bad\n0,5;no\n900;no\n1.100,5;yes\n2.000;yes\n")
    frame = rulekit.read_table(tmp_path / "rows.csv")
    rules = rulekit.from_sklearn(DecisionTreeClassifier().fit(frame[["kg"]], frame.bad), frame, "bad")
    assert rules.predict([{"kg": "1.250"}, {"kg": "1,250"}]).tolist() == ["yes", "no"]


def test_columns_known_by_position_and_a_repeated_index():
    frame = customers(10).set_axis(range(8), axis=1).set_axis([0] * 600)
    columns = make_column_transformer((OrdinalEncoder(), [4, 5, 6]), remainder="passthrough")
    model = make_pipeline(columns, DecisionTreeClassifier(max_depth=5)).fit(frame.iloc[:, :7], frame[7])
    rules = rulekit.from_sklearn(model, frame, 7)
    assert rules.predict(frame).tolist() == model.predict(frame.iloc[:, :7]).tolist()


def rare_class():
    return pd.DataFrame({"x": [9] * 200 + [1] * 600, "y": ["bad"] * 60 + ["good"] * 728 + ["bad"] * 12})


def test_a_grid_search_may_end_a_pipeline():
    rows = rare_class()
    search = GridSearchCV(DecisionTreeClassifier(class_weight="balanced"), {"max_depth": [1]}, cv=2)
    model = make_pipeline(OrdinalEncoder(), search).fit(rows[["x"]], rows["y"])
    assert (rulekit.from_sklearn(model, rows, "y").predict(rows) == model.predict(rows[["x"]])).all()


def test_classes_in_the_place_of_their_name_are_refused_with_the_remedy():
    inputs, classes = rare_class()[["x"]].to_numpy(), rare_class()["y"].to_numpy()
    model = DecisionTreeClassifier().fit(inputs, classes)
    with pytest.raises(OptionError, match=r"name of one column, not a ndarray\. .*assign\(label=y\)"):
        rulekit.from_sklearn(model, inputs, classes)
    assert rulekit.from_sklearn(model, pd.DataFrame(inputs).assign(label=classes), "label").totals == (
        72,
        728,
    )


@pytest.mark.parametrize("class_weight", ["balanced", {"bad": 10}])
def test_the_report_knows_the_class_weights_and_not_what_the_tree_was_fitted_on(class_weight, tmp_path):
    rows = rare_class()
    model = DecisionTreeClassifier(class_weight=class_weight).fit(rows[["x"]], rows["y"])
    rulekit.from_sklearn(model, rows, "y").to_yaml(tmp_path / "rules.yaml")
    page = rulekit.load(tmp_path / "rules.yaml").to_html()
    assert "flags <b>25.0%</b> of the 800 given rows, and catches <b>83.3%</b>" in page
    assert "If the tree was fitted on the given rows" in page
    assert "800 learning rows" not in page and "have not been tested" not in page
