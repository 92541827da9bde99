"""Times one edit by pcow, by a plain copy and by the peers, and checks that the results agree.

Nothing large is imported here: a child's peak memory starts from that of its parent.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from job import LEVELS, LEVELS_OF_POSTS, Job, flush

HERE = Path(__file__).resolve().parent
REWRITERS = ["polars", "polars-memory", "duckdb", "pyarrow"]
LAKEHOUSES = ["delta-rs", "pyiceberg"]
TABLES = ["trips", "sales", "posts"]
KEYS = {
    "trip_uuid": ["trip_uuid"],
    "ss_ticket_number": ["ss_ticket_number", "ss_item_sk"],
    "post_id": ["post_id"],
}
PATIENCE_SECONDS = 600


class BenchmarkError(Exception):
    pass


@dataclass
class Run:
    wall_seconds: float
    cpu_seconds: float
    peak_memory: int
    output_size: int = 0
    report: dict[str, Any] = field(default_factory=dict)


@dataclass
class Outcome:
    name: str
    runs: dict[str, Run]
    failures: dict[str, str]
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def fastest_peer(self) -> str | None:
        peers = [name for name in self.runs if name not in ("pcow", "copy")]
        return min(peers, key=lambda name: self.runs[name].wall_seconds, default=None)

    @property
    def speed(self) -> float | None:
        """pcow's speed as a multiple of the fastest peer's."""
        if self.fastest_peer is None:
            return None
        return self.runs[self.fastest_peer].wall_seconds / self.runs["pcow"].wall_seconds


def execute(*command: object) -> tuple[Run, str]:
    """Measures a whole process, and gives its output."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        timer = threading.Timer(PATIENCE_SECONDS, process.kill)
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        timer.cancel()
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            last_words = errors.read().strip().splitlines()[-1:]
            raise BenchmarkError(": ".join([f"status {process.returncode}", *last_words]))
        return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024), output.read()


def script(name: str, *arguments: object) -> tuple[Run, str]:
    return execute(sys.executable, HERE / name, *arguments)


def add_common_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rows", type=int, default=4_000_000, help="to generate; a tenth for posts (%(default)s)")
    add("--seed", type=int, default=1, help="seed to generate from (%(default)s)")
    add("--peers", nargs="*", choices=REWRITERS, default=REWRITERS, help="(default: all)")
    add("--also", nargs="+", choices=LAKEHOUSES, default=[], help="further peers")
    add("--repeat", type=int, default=3, help="runs, of which the fastest counts (%(default)s)")
    add("--cores", type=int, help="cores that every contender may use (default: all)")
    add("--scratch", default="/dev/shm", help="where to write (%(default)s)")
    add("--build", type=Path, default=HERE.parent / "build", help="where pcow is")
    add("--json", type=Path, metavar="FILE", help="also write the results here")


class Arena:
    """Holds the contests of one benchmark, in a scratch directory."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.pcow = options.build / "pcow"
        self.peers: list[str] = options.peers + options.also
        self.outcomes: list[Outcome] = []

    def generate(self, table: str, codec: str, rows: int) -> Path:
        directory = self.scratch / "workload"
        shutil.rmtree(directory, ignore_errors=True)
        shape = ["--codec", codec, "--seed", self.options.seed]
        if table == "posts":
            level = ["--level", LEVELS_OF_POSTS[codec]] if codec in LEVELS_OF_POSTS else []
            script("posts.py", directory, "--rows", rows // 10, *shape, *level)
        else:
            generator = self.options.build / "pcow-bench"
            execute(generator, table, "--generate", directory, "--rows", rows, *shape)
        return directory

    def use(self, table: Path, key: list[str] | None = None, with_index: bool = True) -> None:
        """Makes `table` the subject of the next contests. Its index goes to the scratch space."""
        description = json.loads(execute(self.pcow, "inspect", table, "--json")[1])
        self.table = table
        self.rows: int = description["rows"]
        self.key = key or KEYS.get(description["columns"][0]["path"], [])
        if not self.key:
            raise BenchmarkError(f"the table is none of {', '.join(TABLES)}, so give --key")
        self.codec = description["row_groups"][0]["chunks"][0]["codec"].lower()
        self.level = (LEVELS_OF_POSTS if self.key == KEYS["post_id"] else LEVELS).get(self.codec)
        self.by_key = ["--key", ",".join(self.key), "--index", self.scratch / "index"]
        shutil.rmtree(self.scratch / "index", ignore_errors=True)
        if with_index:
            execute(self.pcow, "index", "build", table, *self.by_key)

    def run_once(self, contender: str, job: Job) -> tuple[Run, list[str]]:
        shutil.rmtree(job.outputs, ignore_errors=True)
        os.mkdir(job.outputs)
        files = [job.output]
        if contender == "pcow":
            by_time = ["--where", f"{job.key[0]}<{job.before}"]
            rows = by_time if job.before else [*self.by_key, "--from", job.batch]
            result = ["--output", job.output, "--json"]
            verb = ["update", "--add-columns"] if job.operation == "backfill" else [job.operation]
            run, text = execute(self.pcow, *verb, job.table, *rows, *result)
            run.report = {name: n for name, n in json.loads(text).items() if name != "files"}
        elif contender == "copy":
            run, _ = execute("cp", job.table, job.output)
            start = time.perf_counter()
            flush(files)
            run.wall_seconds += time.perf_counter() - start
        else:
            program = "lakehouses.py" if contender in LAKEHOUSES else "rewriters.py"
            whole, text = script(program, contender, job.to_json())
            own = json.loads(text)
            run = Run(own["wall_seconds"], own["cpu_seconds"], whole.peak_memory)
            files = own["files"]
        run.output_size = sum(map(os.path.getsize, files))
        return run, files

    def best_run(self, contender: str, job: Job) -> tuple[Run, str | None]:
        """The fastest run, and the digest of the rows that it leaves."""
        tries = [self.run_once(contender, job) for _ in range(self.options.repeat)]
        best = min((run for run, _ in tries), key=lambda run: run.wall_seconds)
        needs_digest = contender != "copy" and self.peers
        return best, script("digest.py", *tries[-1][1])[1] if needs_digest else None

    def contest(self, name: str, batch: Path, **facts: object) -> None:
        """The batch's name starts with its operation."""
        operation = batch.stem.partition("-")[0]
        outputs = str(self.scratch / "outputs")
        job = Job(str(self.table), str(batch), operation, self.key, self.codec, outputs, self.level)
        self.hold(name, job, **facts)

    def hold(self, name: str, job: Job, **facts: object) -> None:
        outcome = Outcome(name, {}, {}, {"rows": self.rows, "codec": self.codec, **facts})
        outcome.runs["pcow"], expected = self.best_run("pcow", job)
        for contender in ["copy", *self.peers]:
            try:
                outcome.runs[contender], digest = self.best_run(contender, job)
            except BenchmarkError as error:
                outcome.failures[contender] = str(error)
                continue
            if contender != "copy" and digest != expected:
                raise BenchmarkError(f"{name}: pcow and {contender} leave different rows")
        self.outcomes.append(outcome)
        print_outcome(outcome)


def print_outcome(outcome: Outcome) -> None:
    print(f"\n{outcome.name:<32}  wall s    CPU s  memory MB  output MB")
    for name, run in outcome.runs.items():
        times = f"{run.wall_seconds:8.3f} {run.cpu_seconds:8.3f}"
        print(f"  {name:<30}{times} {run.peak_memory / 1e6:10.0f} {run.output_size / 1e6:10.1f}")
    for name, cause in outcome.failures.items():
        print(f"  {name} failed: {cause}")
    report = outcome.runs["pcow"].report
    verdict = f"  pcow copied {report['pages_copied']} pages, rewrote {report['pages_rewritten']}"
    if outcome.speed:
        verdict += f"; same rows, at {outcome.speed:.1f}x the speed of {outcome.fastest_peer}"
    print(verdict, flush=True)


def save(outcomes: list[Outcome], path: Path) -> None:
    results = [asdict(o) | {"fastest_peer": o.fastest_peer, "speed": o.speed} for o in outcomes]
    cores = len(os.sched_getaffinity(0))
    path.write_text(json.dumps({"cores": cores, "results": results}, indent=1) + "\n")


@contextmanager
def open_arena(options: argparse.Namespace) -> Iterator[Arena]:
    if options.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    with tempfile.TemporaryDirectory(prefix="pcow-bench-", dir=options.scratch) as scratch:
        arena = Arena(options, Path(scratch).resolve())
        try:
            yield arena
        except BenchmarkError as error:
            sys.exit(f"benchmark failed: {error}")
        finally:
            if options.json:
                save(arena.outcomes, options.json)
