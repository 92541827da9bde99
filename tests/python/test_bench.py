"""The arguments of pcow-bench, and the growth sweep."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import program


def bench(*arguments):
    command = [program.BUILD / "pcow-bench", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture(params=["generated", "directory", "file"])
def source(request, tmp_path):
    if request.param == "generated":
        return "trips"
    assert bench("--rows", "200", "--generate", tmp_path / "made").returncode == 0
    return tmp_path / ("made" if request.param == "directory" else "made/table.parquet")


@pytest.mark.parametrize("name", ["foo", "update-7"])
def test_an_unknown_batch_is_refused_before_any_work(source, name):
    """Any work would fail first, for want of the scratch directory."""
    done = bench(source, "--batches", f"update-1,{name}", "--scratch", "/dev/null/scratch")
    assert (done.returncode, done.stdout) == (2, "")
    assert f'no edit "{name}"' in done.stderr
    assert "delete-1" in done.stderr


def test_only_the_named_batches_are_timed(source, tmp_path):
    small = ("--rows", "200", "--repeat", "1", "--scratch", tmp_path)
    done = bench(source, "--batches", "delete-1", *small)
    assert done.returncode == 0, done.stderr
    assert "delete-1" in done.stdout
    assert "update-1" not in done.stdout


def test_the_growth_sweep_reports_both_sizes_of_a_job(tmp_path):
    sweep, results = Path(__file__).parents[2] / "bench/sweep.py", tmp_path / "results.json"
    choice = ["--only", "growth", "--dimensions", "batch-row-groups"]
    places = ["--build", program.BUILD, "--scratch", tmp_path, "--json", results]
    subprocess.run([sys.executable, sweep, *choice, *places], check=True, capture_output=True)
    (result,) = json.loads(results.read_text())["results"]
    small, large = result["facts"]["small"], result["runs"]["pcow"]
    assert result["name"] == "batch-row-groups (3,000): upsert"
    assert result["facts"]["memory_ratio"] == large["peak_memory"] / small["peak_memory"]
