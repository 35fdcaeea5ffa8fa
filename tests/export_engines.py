"""The programs that run exported rules: a Python with no packages, JPMML and Drools. Each answers row by row."""

import importlib.util
import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from http.client import HTTPConnection
from pathlib import Path

from lxml import etree
from shared import unavailable

ERROR = "error"  # the answer for a row that the engine refused

_PYTHON = """
import pickle, sys
for text, rows, options in pickle.load(sys.stdin.buffer):
    module, answers = {}, []
    exec(compile(text.encode(), "rules.py", "exec"), module)
    for row in rows:
        try:
            answers.append(module["decide"](row, **options))
        except ValueError:
            answers.append("error")
    pickle.dump(answers, sys.stdout.buffer)
"""

# In a process of its own, since a Java machine takes over the signals of the one that it starts in.
_JPMML = """
import pickle, sys
from jpmml_evaluator import JavaError, make_evaluator
while job := pickle.load(sys.stdin.buffer):
    text, rows = job
    evaluator, answers = make_evaluator(text.encode()).verify(), []
    for row in rows:
        try:
            answers.append(evaluator.evaluate(row, nan_as_missing=False))
        except JavaError:
            answers.append("error")
    pickle.dump(answers, sys.stdout.buffer)
    sys.stdout.flush()
"""


def in_bare_python(text, rows, **options):
    """-I -S leaves the interpreter no site-packages, no working folder and no environment."""
    command = [sys.executable, "-I", "-S", "-W", "error", "-c", _PYTHON]
    done = subprocess.run(command, input=pickle.dumps([(text, rows, options)]), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def _plain(cell):
    return cell.isoformat() if isinstance(cell, date) else float(cell) if isinstance(cell, Decimal) else cell


def _jpmml_folder():
    if (found := importlib.util.find_spec("jpmml_evaluator")) is None or not shutil.which("java"):
        unavailable("jpmml-evaluator or Java is not installed")
    return Path(found.origin).parent


@contextmanager
def jpmml():
    _jpmml_folder()
    with subprocess.Popen(
        [sys.executable, "-c", _JPMML], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:

        def send(job):
            pickle.dump(job, process.stdin)
            process.stdin.flush()

        def run(text, rows):
            send((text, [{name: _plain(cell) for name, cell in row.items()} for row in rows]))
            return pickle.load(process.stdout)

        try:
            yield run
        finally:
            process.kill()


def pmml_schema():
    [jar] = _jpmml_folder().glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        return etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))


def dmn_schema():
    path = Path(os.environ.get("RULEKIT_TOOLS", ""), "dmn-schemas", "DMN13.xsd")
    if not path.exists():
        unavailable("DMN's schemas are absent: run .ci/install/formats.sh")
    return etree.XMLSchema(etree.parse(path))


class Drools:
    def __init__(self, port):
        self.port = port

    def one(self, text, row):
        """A row as a client sends it, under the names of the model's inputs."""
        root = etree.fromstring(text.encode())
        return self._post(text, self._context(root, row), root.find("{*}decision").get("name"))

    def __call__(self, text, rows):
        """Drools compiles the model for each request, so a second decision calls the first for all the rows."""
        root = etree.fromstring(text.encode())
        inputs = root.findall("{*}inputData")
        cells = ", ".join(f"row.c{at}" for at in range(len(inputs)))
        added = f"""
            <inputData id="rows" name="test_rows"><variable name="test_rows"/></inputData>
            <decisionService id="service" name="test_service">
              <variable name="test_service"/><outputDecision href="#decision"/>
              {"".join(f'<inputData href="#{each.get("id")}"/>' for each in inputs)}
            </decisionService>
            <decision id="answers" name="test_answers">
              <variable name="test_answers"/>
              <informationRequirement><requiredInput href="#rows"/></informationRequirement>
              <knowledgeRequirement><requiredKnowledge href="#service"/></knowledgeRequirement>
              <literalExpression><text>for row in test_rows return test_service({cells})</text></literalExpression>
            </decision>"""
        listed = [
            {f"c{at}": cell for at, cell in enumerate(self._context(root, row).values())} for row in rows
        ]
        context = {each.get("name"): None for each in inputs} | {"test_rows": listed}
        return self._post(text.replace("<dmndi:DMNDI", f"{added}<dmndi:DMNDI", 1), context, "test_answers")

    def _context(self, root, row):
        return {each.get("name"): _plain(row[each.get("label")]) for each in root.findall("{*}inputData")}

    def _post(self, model, context, decision):
        connection = HTTPConnection("127.0.0.1", self.port)
        body = json.dumps({"model": model, "context": context}, allow_nan=False)
        connection.request("POST", "/jitdmn/dmnresult", body, {"Content-Type": "application/json"})
        reply = connection.getresponse().read()
        connection.close()
        assert b"decisionResults" in reply, reply[:2000]
        answer = json.loads(reply)
        self.messages = [message["message"] for message in answer["messages"]]
        [own] = (each for each in answer["decisionResults"] if each["decisionName"] == decision)
        return own["result"] if own["evaluationStatus"] == "SUCCEEDED" and not self.messages else ERROR


@contextmanager
def drools(folder):
    if not (program := shutil.which("jitexecutor")):
        unavailable("Drools is absent: run .ci/install/formats.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    log = folder / "drools.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, cwd=folder) as server,
    ):
        try:
            while "Listening on" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            yield Drools(port)
        finally:
            server.kill()
