"""The package as pip builds it: in isolation, from a git URL, by way of an sdist and a wheel."""

import os
import shutil
import subprocess
import sys
import tarfile

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.program import ROOT

pytestmark = pytest.mark.xdist_group("install")

# Optimizing would only take time.
PIP_OPTIONS = ["-q", "--no-deps", "-C", "cmake.build-type=Debug"]


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def python(*arguments, cwd, **variables):
    status, output = run(sys.executable, *arguments, cwd=cwd, **variables)
    assert status == 0, output
    return output


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Installs from a repository that holds just what the sdist does, which so proves both."""
    folder = tmp_path_factory.mktemp("install")
    script = f"from scikit_build_core.build import build_sdist; build_sdist({str(folder)!r})"
    python("-c", script, cwd=ROOT)
    (sdist,) = folder.glob("parquet_cow-*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    source = folder / sdist.name.removesuffix(".tar.gz")
    assert not (source / "build").exists()
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-verify", "-m", "Import"]):
        assert run("git", *command, cwd=source)[0] == 0
    python("-m", "pip", "wheel", *PIP_OPTIONS, f"git+{source.as_uri()}", cwd=folder)
    shutil.rmtree(source)
    (wheel,) = folder.glob("*.whl")
    python("-m", "pip", "install", "-q", "--no-index", "-t", "site", wheel, cwd=folder)
    return folder / "site"


def test_one_wheel_serves_every_python(installed):
    (about,) = installed.glob("parquet_cow-*.dist-info")
    assert "Tag: cp310-abi3-linux_" in (about / "WHEEL").read_text()
    assert {path.name for path in installed.iterdir()} <= {about.name, "parquet_cow", "bin"}
    script = "import parquet_cow; print(parquet_cow.__version__, end='')"
    assert about.name == f"parquet_cow-{python('-S', '-c', script, cwd=installed)}.dist-info"


def test_the_first_example_of_the_manual_runs(installed, parquet, tmp_path):
    path = parquet({"id": [1, 2], "tip": [0.0, 1.0]}, name="trips.parquet")
    example = (ROOT / "docs/python.md").read_text().split("```python\n")[1].split("```")[0]
    assert python("-c", example, cwd=tmp_path, PYTHONPATH=str(installed)) == "1 1\n"
    assert pq.read_table(path).to_pydict() == {"id": [1, 2, 3], "tip": [0.0, 5.0, 2.5]}


def test_both_commands_are_installed_and_one_runs_the_other(installed, tmp_path):
    deltalake.write_deltalake(tmp_path / "t", pa.table({"id": [1, 2]}))
    assert (installed / "bin/pcow").read_bytes().startswith(b"\x7fELF")
    places = {"PATH": str(installed / "bin"), "PYTHONPATH": str(installed)}
    status, output = run("pcow", "delete", "t", "--where", "id=1", cwd=tmp_path, **places)
    assert status == 0, output
    assert deltalake.DeltaTable(tmp_path / "t").to_pyarrow_table().to_pydict() == {"id": [2]}


def test_a_type_checker_sees_the_types(installed, tmp_path):
    script = "import parquet_cow; parquet_cow.File('a').describe().rows.upper()"
    command = [sys.executable, "-m", "mypy", "-c", script]
    status, output = run(*command, cwd=tmp_path, PYTHONPATH=str(installed))
    assert status == 1
    assert '"int" has no attribute "upper"' in output
