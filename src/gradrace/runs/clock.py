"""Wall-clock times: one job at a time, after a warm-up, the repeats of all jobs interleaved."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.loop import Runs, new_halt
from gradrace.core.problem import Problem
from gradrace.core.threads import result_of, single_threaded_blas
from gradrace.results.store import Results
from gradrace.results.summary import cost
from gradrace.runs.job import Job
from gradrace.runs.outcome import at_end
from gradrace.runs.sweep import Sweep

REPEATS = 7
SHORTEST = 1e-3  # seconds. A shorter job runs many times in one call, to outweigh the call.


def measure(problem: Problem, jobs: Sequence[Job], repeats: int = REPEATS) -> tuple[Matrix, Vector]:
    """The mean seconds of a run, for each job and repeat, and each job's mean work."""
    halt, pool = new_halt(), ThreadPoolExecutor(1)  # a thread, so that Ctrl-C is heard

    def timed(job: Job) -> tuple[float, float]:
        return result_of(pool.submit(_time, problem, job, halt))

    try:
        with single_threaded_blas():
            warm_up = [timed(job) for job in jobs]
            longer = [_repeated(job, took) for job, (took, _) in zip(jobs, warm_up, strict=True)]
            seconds = [[timed(job)[0] for job in longer] for _ in range(repeats)]
    finally:
        halt[0] = 1
        pool.shutdown(wait=False)
    return np.array(seconds).T, np.array([work for _, work in warm_up])


def time_to_threshold(studies: Sequence[tuple[Sweep, Results]]) -> pd.DataFrame:
    """Time each study's median seed: its updates and its loss checks, up to the threshold.

    The studies share a task, and each has one setting. A seed that misses uses its whole budget.
    """
    problem, jobs, rows = studies[0][0].task.problem, list[Job](), []
    for sweep, results in studies:
        (group,), runs = sweep.groups, results.runs
        middle = np.argsort(cost(runs, "updates_to_threshold"), kind="stable")[len(runs) // 2]
        run = runs.iloc[middle]
        alone = replace(group, varied=group.varied | {"seed": [run.seed]})
        jobs += alone.jobs(problem, stop_below=run.threshold if run.reached else -np.inf)
        rows.append(
            run[["optimizer", "alpha", "batch_size", "threshold", "reached"]].to_dict()
            | {"updates": run.updates_to_threshold if run.reached else run.updates}
            | {"seeds": len(runs), "seeds_reached": runs.reached.sum()}
        )
    seconds, _ = measure(problem, jobs)
    low, middle, high = np.quantile(seconds, [0, 0.5, 1], axis=1)
    return pd.DataFrame(rows).assign(seconds=middle, fastest=low, slowest=high, repeats=REPEATS)


def _time(problem: Problem, job: Job, halt: Integers) -> tuple[float, float]:
    run = job.prepare(problem, halt)
    with np.errstate(all="ignore"):
        start = time.perf_counter()
        trace = run()
        elapsed = time.perf_counter() - start
    return elapsed / len(job), float(at_end(trace, trace.work).mean())


def _repeated(job: Job, seconds: float) -> Job:
    times = int(np.ceil(SHORTEST / (seconds * len(job))))
    return replace(job, runs=Runs._make(np.repeat(column, times, axis=0) for column in job.runs))
