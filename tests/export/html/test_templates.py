"""The report's languages, and where its templates come from."""

import re
import shutil
import string
import subprocess
import sys
import tomllib
from dataclasses import replace
from typing import get_args

import jinja2
import pytest
from pages import (
    customer_rows,
    customers,
    text,
    textbook,
)
from shared import EXAMPLES, ROOT

import rulekit
from rulekit.analysis.findings import ORDER
from rulekit.errors import ExportError, OptionError
from rulekit.export.html.templates import BUILT_IN, _Cache
from rulekit.export.wording import Shape
from rulekit.model.evidence import Reason
from rulekit.notices import ENGLISH, STAGES, Notice


def phrases(lang):
    sections = tomllib.loads((BUILT_IN / f"wording/{lang}.toml").read_text("utf-8"))
    return {f"{name}.{key}": entry for name, keys in sections.items() for key, entry in keys.items()}


def fields(entry):
    phrase = entry if isinstance(entry, str) else entry[1]
    return {name for _, name, _, _ in string.Formatter().parse(phrase) if name} | set(
        re.findall(r"#\w+", phrase)
    )


def test_chinese_has_every_phrase_and_every_notice():
    kept = {f"notice.{code}": phrase for stage in STAGES for code, phrase in stage.KEPT.items()}
    english = phrases("en") | kept
    assert {key: fields(entry) for key, entry in phrases("zh").items()} == {
        key: fields(entry) for key, entry in english.items()
    }


def test_a_chinese_report_has_no_english_outside_its_code():
    page = textbook("allelectronics_zh").to_html(lang="zh")
    assert '<html lang="zh-Hans">' in page
    assert "5 条规则预测“购买电脑”" in text(page)
    prose = text(re.sub(r'<pre.*?</pre>|<dl class="(steps|facts options)">.*?</dl>', "", page, flags=re.S))
    allowed = {
        "SQL",
        "YAML",
        "rulekit",
        "postgres",
        "rules",
        "yaml",
        "JavaScript",
        "Wilson",
        "AUC",
        "KS",
        "HTML",
    }
    allowed |= {"your", "table"}
    assert set(re.findall("[A-Za-z]{2,}", prose)) <= allowed


def test_chinese_spaces_are_even_whatever_script_the_names_are_in():
    han, latin = "[\u4e00-\u9fff]", "[A-Za-z0-9%]"
    drifted = customer_rows().assign(support_calls=0, contract="weekly")
    for page in (
        customers().to_html(lang="zh", data=drifted),
        textbook("allelectronics_zh").to_html(lang="zh"),
    ):
        for sentence in re.findall(
            r'<p class="(?:lead|detail|intro|verdict|note)">(.*?)</p>|<li>(.*?)</li>|<p>(.*?)</p>', page
        ):
            said = re.sub("<[^>]*>", "", re.split("<small|<p|<dl", "".join(sentence))[0])
            assert not re.search(f"{han}{latin}|{latin}{han}|{han} {han}|[，。：] | [，。]", said), said


def test_every_finding_and_shape_of_condition_has_its_phrase():
    codes = {code for code in ORDER if code not in ("default_rate_rose", "no_figures", "out_of_range")}
    assert {f"change.{code}" for code in codes} | {f"clause.{shape}" for shape in get_args(Shape)} <= set(
        phrases("en")
    )
    assert {f"reason.{reason}" for reason in get_args(Reason)} <= set(phrases("en"))


def test_a_notice_with_no_phrase_is_shown_in_english(monkeypatch):
    monkeypatch.setitem(ENGLISH, "novel", "Mind {column!r}.")
    rules = replace(textbook(), notices=(Notice("novel", "<age>"),))
    monkeypatch.setattr(type(rules), "to_yaml", lambda self: "")
    assert "Mind <b>&lt;age&gt;</b>." in rules.to_html(lang="zh")


def test_a_folder_rewords_a_notice(tmp_path):
    (tmp_path / "wording").mkdir()
    (tmp_path / "wording/en.toml").write_text('[notice]\nidentifier = "We skip {column}."')
    rules = replace(textbook(), notices=(Notice("identifier", "id"),))
    assert "We skip id." in text(rules.to_html(templates=tmp_path))


def test_a_folder_overrides_single_partials_styles_and_phrases(tmp_path):
    assert "Made with rulekit" in textbook().to_html(templates=tmp_path)
    (tmp_path / "wording").mkdir()
    (tmp_path / "footer.html").write_text("<footer>Risk team: {{ ruleset.rules | length }} rules</footer>")
    (tmp_path / "custom.css").write_text(".rulekit { --accent: teal }")
    (tmp_path / "wording/en.toml").write_text('[rules]\ntitle = "Our policy"')
    (tmp_path / "wording/fr.toml").write_text('[rules]\ntitle = "Les règles"', "utf-8")
    page = textbook().to_html(templates=tmp_path, title="Q3 review")
    for part in (
        "Risk team: 5 rules",
        "--accent: teal",
        "<h2>Our policy",
        "<h1>Q3 review",
        "Why this split?",
    ):
        assert part in page
    assert "Made with rulekit" not in page
    assert "Les règles" in textbook().to_html(templates=tmp_path, lang="fr")
    assert "Risk team" not in textbook().to_html()


def test_every_documented_template_can_be_replaced(tmp_path):
    manual = (ROOT / "docs/report.md").read_text("utf-8")
    names = re.findall(r"`(\w+\.html)`", manual[manual.index("| File | Part |") :])
    older = "header finding footer rules tree splits case quality about rule_table split report"
    assert {f"{name}.html" for name in older.split()} <= set(names)
    checked = textbook().evaluate(rulekit.read_table(EXAMPLES / "allelectronics.csv"), by="student")
    for name in names:
        (folder := tmp_path / name).mkdir()
        (folder / name).write_text("Ours: {{ ruleset.rules | length }}")
        assert "Ours: 5" in textbook().to_html(templates=folder, data=checked), name


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("footer.html", b"\n{% if %}", r"footer.html, line 2"),
        ("footer.html", b"\n\n{{ nothing }}", r"footer.html, line 3.*'nothing' is undefined"),
        ("footer.html", b"{{ t('no.such') }}", r"no phrase 'no.such'"),
        ("footer.html", b"{{ 1 / 0 }}", r"footer.html, line 1"),
        ("footer.html", b"caf\xe9", r"utf-8"),
        ("custom.css", b"caf\xe9", r"custom.css is not UTF-8"),
        ("wording/en.toml", b"title = 'x'", r"en.toml must be TOML"),
        ("wording/en.toml", b"[page]\ntitle = '{goal}'", r"page.title.*Its fields: target"),
    ],
)
def test_a_broken_override_gets_one_message_and_writes_nothing(tmp_path, name, content, message):
    (tmp_path / "wording").mkdir()
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ExportError, match=message):
        textbook().to_html(tmp_path / "report.out", templates=tmp_path)
    assert not (tmp_path / "report.out").exists()


def test_an_unknown_language_or_folder_is_refused(tmp_path):
    with pytest.raises(OptionError, match="'en', 'zh'"):
        textbook().to_html(lang="klingon")
    with pytest.raises(OptionError, match="must be a folder"):
        textbook().to_html(templates=tmp_path / "absent")


def test_the_templates_are_found_from_a_wheel(tmp_path):
    """A wheel's layout, as pyproject.toml maps it, away from the checkout."""
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    for source, destination in {"rulekit": "rulekit", **wheel["force-include"]}.items():
        shutil.copytree(ROOT / source, tmp_path / destination, ignore=shutil.ignore_patterns("__pycache__"))
    textbook().to_yaml(tmp_path / "rules.yaml")
    script = "import rulekit; rulekit.load('rules.yaml').to_html('report.html'); "
    script += "print(rulekit.export.html.templates.BUILT_IN)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert found.strip() == str(tmp_path / "rulekit" / "templates")
    assert (tmp_path / "report.html").read_bytes() == textbook().to_html().encode()


@pytest.mark.parametrize("kept", [0, 20, 60])
def test_a_template_cache_that_was_cut_short_is_replaced(tmp_path, kept):
    def render():
        loader = jinja2.DictLoader({"page": "{{ 6 * 7 }}"})
        environment = jinja2.Environment(loader=loader, bytecode_cache=_Cache(str(tmp_path)))
        return environment.get_template("page").render()

    render()
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    assert render() == "42" and file.stat().st_size > kept
