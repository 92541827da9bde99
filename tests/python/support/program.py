"""Runs the `pcow` program of the build that PCOW_BUILD names (default: build/)."""

import json
import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PCOW_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "pcow"

# A sanitizer's report exits with 1 by default, which would pass for an orderly refusal.
SANITIZERS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1"}


def run(*arguments, status=0, env=None, **options):
    """Runs `pcow` and checks its exit status, unless `status` is None. Options go to subprocess."""
    command = [str(PROGRAM), *map(str, arguments)]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        command,
        capture_output=True,
        timeout=300,
        env=os.environ | SANITIZERS | (env or {}),
        **options,
    )
    done.stdout = done.stdout.decode(errors="backslashreplace")
    done.stderr = done.stderr.decode(errors="backslashreplace")
    assert status in (None, done.returncode), (
        f"{' '.join(command)} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    )
    return done


def pcow_table(arguments):
    """Runs `pcow-table` in this process, where a test can patch a format, and gives its status."""
    from parquet_cow.cli import main

    handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        return main(list(map(str, arguments)))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def report(*arguments, **options):
    """The object that a successful command prints with --json."""
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, **options):
    """What a command that must fail with status 1 says."""
    return run(*arguments, status=1, **options).stderr


def snapshot(folder):
    """Every name under a folder, with the bytes of the files: to show that nothing changed."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }
