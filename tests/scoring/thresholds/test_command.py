import json
import subprocess
import sys
from argparse import ArgumentParser

import pytest

from scoring.commands import threshold
from scoring.thresholds import Rule


@pytest.fixture
def reviews_csv(tmp_path):
    labels = "0" * 40 + "10" * 20 + "1" * 60
    rows = [f"p{index},{index / 10},{label}" for index, label in enumerate(labels)]
    (tmp_path / "reviews.csv").write_text("\n".join(["patient_id,score,label", *rows]))
    return tmp_path / "reviews.csv"


@pytest.fixture
def run(reviews_csv, capsys):
    def run(*arguments):
        parser = ArgumentParser()
        threshold.add_arguments(parser)
        assert threshold.run(parser.parse_args([str(reviews_csv), *arguments])) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("rule", Rule)
def test_json_gives_the_threshold_and_its_figures(run, rule):
    result = json.loads(run("--json", "--rule", rule))
    assert result["threshold"] == {"ppv": 7.6, "corner": 6.6, "no-miss": 4.0}[rule]
    assert result["borderline"]["threshold"] == 4.0
    for name in threshold.FIGURES:
        low, high = result["leave_one_out"]["intervals"][name]
        assert 0.5 < low < result["leave_one_out"][name] < high <= 1


def test_text_is_the_default(run):
    text = run("--rule", "no-miss")
    assert "Flagging threshold (no-miss rule): 4.0" in text
    assert "Sensitivity  0.988  (0.932 to 1.000)" in text
    assert "no scan is borderline" in text


def test_an_unreachable_target_is_explained(run):
    result = json.loads(run("--json", "--target-ppv", "0.96"))
    assert result["threshold"] is result["leave_one_out"] is None
    assert result["borderline"]["threshold"] == 4.0
    assert "out of reach" in result["explanation"]
    assert result["explanation"] in run("--target-ppv", "0.96")


def test_the_command_runs_without_torch_or_django(reviews_csv):
    program = (
        "import sys; from triage.cli import main; assert main() == 0;"
        "assert not {'torch', 'django'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", program, "threshold", reviews_csv, "--json"]
    assert json.loads(subprocess.check_output(command))["threshold"] == 7.6
