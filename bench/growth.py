"""Runs each job of dimensions.py small and tenfold, and compares processor time and memory."""

import json
import os
import shutil
from dataclasses import asdict

from contest import Arena, BenchmarkError, Outcome, Run, execute, script

# Caches hold less of the larger job, so a cost that grows with the job grows a little over tenfold.
MOST_GROWTH = 15
# Shorter times than this are mostly noise.
LEAST_SECONDS = 0.01


def run_step(arena: Arena, words: list[str]) -> Run:
    if words[0] not in ("delta", "iceberg"):
        # Reading the output would raise our peak memory, which that of each child starts from.
        return execute("sh", "-c", 'exec "$0" "$@" >/dev/null', arena.pcow, *words)[0]
    whole, text = script("table_step.py", *words)
    own = json.loads(text)
    return Run(own["wall_seconds"], own["cpu_seconds"], whole.peak_memory)


def run_job(arena: Arena, dimension: str, times: int) -> dict[str, Run]:
    """The cheapest run of each step."""
    folder, home = arena.scratch / "growth", os.getcwd()
    runs: dict[str, list[Run]] = {}
    for _ in range(arena.options.repeat):
        folder.mkdir()
        os.chdir(folder)
        try:
            steps = json.loads(script("dimensions.py", dimension, times)[1])
            for name, words in steps.items():
                runs.setdefault(name, []).append(run_step(arena, words.split()))
        except BenchmarkError as error:
            raise BenchmarkError(f"{dimension}: {error}") from error
        finally:
            os.chdir(home)
            shutil.rmtree(folder)
    return {name: min(tries, key=lambda run: run.cpu_seconds) for name, tries in runs.items()}


def compare(arena: Arena, name: str, small: Run, large: Run) -> None:
    time = large.cpu_seconds / max(small.cpu_seconds, LEAST_SECONDS)
    memory = large.peak_memory / small.peak_memory
    facts = {"sweep": "growth", "small": asdict(small), "time_ratio": time, "memory_ratio": memory}
    arena.outcomes.append(Outcome(name, {"pcow": large}, {}, facts))
    print(
        f"{name:<50}{large.cpu_seconds:8.3f} {time:6.1f}x {large.peak_memory / 1e6:10.0f}"
        f" {memory:6.1f}x{'  OUTGROWS THE JOB' if max(time, memory) > MOST_GROWTH else ''}",
        flush=True,
    )


def sweep_growth(arena: Arena) -> None:
    os.environ["PYTHONPATH"] = str(arena.pcow.parent / "python")
    known = json.loads(script("dimensions.py")[1])
    print(f"\n{'ten times the ...':<50}   CPU s  growth  memory MB  growth")
    for dimension in arena.options.dimensions or known:
        if dimension not in known:
            raise BenchmarkError(f"the dimensions are {', '.join(known)}")
        small, large = (run_job(arena, dimension, times) for times in (1, 10))
        for step in small:
            name = f"{dimension} ({10 * known[dimension]:,}): {step}"
            compare(arena, name, small[step], large[step])
