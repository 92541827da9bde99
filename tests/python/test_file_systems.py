"""Copies on XFS, btrfs and tmpfs, each mounted for the test. Skipped where one may not mount."""

import os
import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import checks, library, program
from support.layout import Layout
from support.model import Edit

ROWS = 400_000
IMAGE_SIZE = 320 << 20  # XFS takes no less


def table():
    rng = np.random.default_rng(1)
    return pa.table({f"c{n}": rng.integers(0, 2**62, ROWS) for n in range(8)})


def write(path):
    options = {"row_group_size": 100_000, "use_dictionary": False, "write_page_index": True}
    pq.write_table(table(), path, **options)
    return path


def run_or_skip(*command):
    if not shutil.which(command[0]) or subprocess.run(command, capture_output=True).returncode:
        pytest.skip(f"{command[0]} does not work here")


@pytest.fixture
def mount(tmp_path):
    folder = tmp_path / "mounted"
    folder.mkdir()

    def mount_at_folder(*arguments):
        run_or_skip("mount", *arguments, folder)
        return folder

    yield mount_at_folder
    if os.path.ismount(folder):
        subprocess.run(["umount", folder], check=True)


@pytest.fixture(params=["xfs", "btrfs"])
def sharing(request, mount, tmp_path):
    image = tmp_path / "image"
    with image.open("wb") as file:
        file.truncate(IMAGE_SIZE)
    run_or_skip(f"mkfs.{request.param}", image)
    yield mount("-o", "loop", image)
    image.unlink()


def used_space(folder):
    subprocess.run(["sync", "--file-system", folder], check=True)
    return shutil.disk_usage(folder).used


@pytest.mark.parametrize(
    "edit", [Edit().update([150_000], {"c1": [None]}), Edit().append(table()[:10])]
)
def test_untouched_chunks_share_their_blocks_with_the_source(sharing, edit):
    source, output = write(sharing / "table.parquet"), sharing / "edited.parquet"
    before = used_space(sharing)
    report = library.save(source, edit, output)
    assert used_space(sharing) - before < 0.05 * source.stat().st_size
    assert output.stat().st_size < 1.01 * source.stat().st_size
    assert report.bytes_copied + report.bytes_written == output.stat().st_size
    checks.assert_sound(output, edit.applied_to(table()))


def test_shared_blocks_carry_no_erased_bytes_along(sharing):
    path = write(sharing / "table.parquet")
    rows = [0, 19_999, 20_000, 99_999, 100_000, ROWS - 1]  # next to what is copied
    secrets = [column[row].as_py().to_bytes(8, "little") for column in table() for row in rows]
    before = path.read_bytes()
    assert sum(secret in before for secret in secrets) > len(secrets) / 2
    checks.apply(path, Edit().delete(rows))
    after = Layout(path).data
    assert not any(secret in after for secret in secrets)


def test_threads_that_share_a_copy_give_the_bytes_that_one_does(mount):
    folder = mount("-t", "tmpfs", "tmpfs")
    source, edit = write(folder / "table.parquet"), Edit().update([150_000], {"c1": [None]})
    for threads in 1, 4:
        library.save(source, edit, folder / f"{threads}.parquet", threads=threads)
    assert (folder / "1.parquet").read_bytes() == (folder / "4.parquet").read_bytes()
    checks.assert_sound(folder / "4.parquet", edit.applied_to(table()))


@pytest.mark.parametrize("step", [ROWS, 50_000, 100])
def test_a_file_in_memory_equals_one_on_disk_and_takes_no_more_room(mount, tmp_path, step):
    edit, folder = Edit().delete(range(7, ROWS, step)), mount("-t", "tmpfs", "tmpfs")
    paths = [write(place / "table.parquet") for place in (folder, tmp_path)]
    for path in paths:
        library.save(path, edit)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    facts = paths[0].stat()
    assert 0 <= facts.st_blocks * 512 - facts.st_size < os.sysconf("SC_PAGESIZE")


def test_a_file_system_that_fills_up_during_a_copy_is_left_as_it_was(mount):
    folder = mount("-t", "tmpfs", "-o", "size=40m", "tmpfs")
    path = write(folder / "table.parquet")
    before = program.snapshot(folder)
    command = ["update", path, "--rows", ROWS - 1, "--set", "c7=1", "--threads", 4]
    assert "No space left" in program.run(*command, status=1).stderr
    assert program.snapshot(folder) == before


def test_a_large_file_is_flushed_as_it_is_written_and_a_failure_of_that_stops_the_edit(tmp_path):
    """The kernel tells of lost bytes once, so the last flush alone would succeed."""
    kind = subprocess.check_output(["stat", "--file-system", "--format=%T", tmp_path], text=True)
    if kind.strip() in ("tmpfs", "xfs", "btrfs"):
        pytest.skip("a copy is not written to a disk here")
    (tmp_path / "data").mkdir()
    path, log = write(tmp_path / "data/table.parquet"), tmp_path / "log"
    command = ["update", path, "--rows", 0, "--set", "c0=1", "--output", path.with_name("new")]
    trip = {"LD_PRELOAD": str(program.BUILD / "tests/c/libtrip.so")}
    program.run(*command, env=trip | {"TRIP_LOG": str(log)})
    calls = [line.split()[0] for line in log.read_text().splitlines()]
    assert max(calls.index("fdatasync"), calls.index("fsync")) < calls.index("rename")

    path.with_name("new").unlink()
    failed = program.run(
        *command, env=trip | {"TRIP_AT": str(calls.index("fdatasync") + 1)}, status=1
    )
    assert "cannot flush: Input/output error" in failed.stderr
    assert os.listdir(path.parent) == [path.name]


def test_a_disk_that_fills_up_during_a_shifted_copy_is_left_as_it_was(mount, tmp_path):
    image = tmp_path / "image"
    with image.open("wb") as file:
        file.truncate(44 << 20)
    run_or_skip("mkfs.ext4", "-O", "^has_journal", image)
    folder = mount("-o", "loop", image)
    path = write(folder / "table.parquet")
    before = program.snapshot(folder)
    failed = program.run("update", path, "--rows", 0, "--set-null", "c0", status=1)
    assert "No space left" in failed.stderr
    assert program.snapshot(folder) == before
