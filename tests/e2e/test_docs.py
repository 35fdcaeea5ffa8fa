"""The commands and code that the docs and examples show, run in page order."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from shared import EXAMPLES, ROOT

from rulekit.cli.app import COMMANDS, main
from rulekit.options import Options

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn")
    with pytest.raises(SystemExit):
        main(["learn", str(EXAMPLES / "customers.csv"), "--target", "churn", "--out", str(folder)])
    return folder


@pytest.fixture
def scratch(learned, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    shutil.copytree(learned, tmp_path / "churn")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def blocks(page):
    return [(language, code) for skipped, language, code in BLOCK.findall(page.read_text()) if not skipped]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_a_page_runs(page, scratch):
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            result = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", code], capture_output=True, text=True
            )
            assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ("business_rules", "THEN churn = "),
        ("sql_in_a_database", "0 mismatches"),
        ("shared_report", "report.html"),
        ("credit_policy", "0 mismatches"),
        ("explain_a_model", "agree"),
    ],
)
def test_an_example_runs(script, shown, scratch):
    result = subprocess.run(
        [sys.executable, f"examples/{script}.py"], capture_output=True, text=True, check=True
    )
    assert shown in result.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/ranking.md"])
def test_a_page_shows_real_output(page, cli):
    [shown] = re.findall(r"```text\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    printed = cli("learn", EXAMPLES / "customers.csv", "--target", "churn").out
    for line in shown.splitlines():
        assert line.strip() == "..." or " ".join(line.split()) in " ".join(printed.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                anchor
            )


def test_the_reference_names_every_command_and_option():
    reference = (ROOT / "docs" / "reference.md").read_text()
    for name in [
        *(f"rulekit {command}" for command in COMMANDS),
        *(option.name for option in fields(Options)),
    ]:
        assert f"`{name}" in reference
