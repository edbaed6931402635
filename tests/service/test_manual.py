"""The examples in docs/service.md and docs/integrations.md that need a server."""

import json
import re
import shutil
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "service.md").read_text() + (DOCS / "integrations.md").read_text()
EXAMPLE = re.compile(
    r"test_manual.py runs it -->\n```(\w+)\n(.*?)```\n\n(?:```json\n(.*?)```)?", re.S
)


def shape(value):
    if isinstance(value, dict):
        return {name: shape(each) for name, each in value.items()}
    return [shape(each) for each in value] if isinstance(value, list) else type(value)


def test_the_examples_answer_as_shown(in_process, trained, need, capsys, monkeypatch):
    need(shutil.which("curl"), "needs curl")
    monkeypatch.setenv("no_proxy", "*")
    url = in_process(trained).listen()
    examples = EXAMPLE.findall(PAGE.replace("http://127.0.0.1:8080", url))
    assert len(examples) == 4
    for language, code, shown in examples:
        if language == "sh":
            answer = subprocess.run(code, shell=True, capture_output=True, check=True).stdout
            assert shape(json.loads(answer)) == shape(json.loads(shown))
        else:
            exec(code, {})
            assert 0 < float(capsys.readouterr().out) < 1
