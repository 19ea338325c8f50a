"""The commands on the manual's job pages work on the files that those pages make."""

import re
from pathlib import Path

import pytest

from supportmeasure.cli import main

JOBS = Path(__file__).parents[2] / "docs" / "jobs"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "finding"),
    [
        ("cohort", r"Population high (CD38, high HLA-DR|HLA-DR, high CD38)"),
        ("slides", r'"s01","tumour"'),
        ("catalogue", r"Errors +for 4 features"),
        ("batches", r'"B41","anomaly".*sensor_3 is stuck'),
    ],
)
def test_commands_find_what_the_page_planted(job, finding, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (JOBS / f"{job}.md").read_text(encoding="utf-8")
    exec(re.search(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1], {})
    for command in re.findall(r"^supportmeasure (.*)", page, re.MULTILINE):
        assert main(command.split()) == 0
    assert re.search(finding, capsys.readouterr().out)
    assert Path("report.html").exists()
