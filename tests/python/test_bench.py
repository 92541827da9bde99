"""The arguments of pcow-bench."""

import subprocess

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
