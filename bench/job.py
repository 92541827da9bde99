"""One edit to be timed, as it passes from the benchmark to the process of a peer."""

import json
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

# The levels of the tables, at which the peers write too.
LEVELS = {"zstd": 1, "gzip": 6, "brotli": 5}
LEVELS_OF_POSTS = LEVELS | {"zstd": 3}


@dataclass(frozen=True)
class Job:
    table: str
    batch: str
    # update, upsert, delete, forget or backfill. An upsert's batch has whole rows, and a
    # backfill's has columns that the table lacks.
    operation: str
    key: list[str]
    codec: str
    outputs: str  # an empty directory
    level: int | None = None
    before: str = ""  # in place of a batch: the rows go whose key, a time, is earlier than this

    @property
    def output(self) -> str:
        return str(Path(self.outputs) / "result.parquet")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Job":
        return Job(**json.loads(text))


def flush(paths: Iterable[str]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def time_and_report(work: Callable[[], list[str]]) -> None:
    """Times `work`, which names the files of its result, and the flush of those files.

    Starting Python and importing are left out, though pcow's own start is counted.
    """
    wall, cpu = time.perf_counter(), time.process_time()
    files = work()
    flush(files)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps({"wall_seconds": wall, "cpu_seconds": cpu, "files": files}))
