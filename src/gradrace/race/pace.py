"""How many seconds each racer takes for a unit of work."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gradrace.race.race import Race
from gradrace.results.stats import median
from gradrace.results.store import Results, stack
from gradrace.results.summary import cost
from gradrace.runs.clock import measure
from gradrace.runs.job import Job
from gradrace.runs.speed import work_within

LONGEST, PYTHON_LONGEST = 0.004, 0.04  # estimated seconds. The start of a run shows its pace
LEAST_WORK = 1.0
REPEATS = 2  # for each study's setting


def clock(race: Race, results: Results) -> pd.DataFrame:
    """Replay each study's settings, unscored, for the updates that the median run took."""
    problem, racers = race.task.problem, {racer.name: racer for racer in race.racers}
    most_work = {
        name: max(LEAST_WORK, work_within(problem, [racer], LONGEST, PYTHON_LONGEST))
        for name, racer in racers.items()
    }
    jobs: dict[str, Job] = {}  # a setting that several studies share is timed once
    rows = []
    for (name, setting, study), runs in results.runs.groupby(["optimizer", "setting", "study"]):
        racer = results.manifest["optimizers"][str(name)]
        values = racer["studies"][runs.study.iloc[0]] if setting == "tuned" else racer["default"]
        affordable = most_work[str(name)] * (runs.updates.sum() + 1) / (runs.work.sum() + 1)
        updates = np.ceil(max(1.0, min(median(cost(runs, "updates_to_threshold")), affordable)))
        job = race.job(racers[str(name)], values, runs.seed.to_numpy()[:1])
        timed = replace(job, checkpoints=np.array([updates]), by_work=False, scored=False)
        jobs.setdefault(key := f"{name} {values}", timed)
        rows.append((key, {"optimizer": name, "setting": setting, "study": study}))
    seconds, work = measure(problem, list(jobs.values()), REPEATS)
    paces = dict(zip(jobs, seconds / np.where(work > 0, work, np.nan)[:, None], strict=True))
    repeats = {"repeat": np.arange(REPEATS)}
    return stack([row | repeats | {"seconds_per_work": paces[key]} for key, row in rows], "repeat")
