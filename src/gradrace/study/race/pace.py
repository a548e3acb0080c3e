"""How many seconds each racer takes for a unit of work."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gradrace.study.clock import measure
from gradrace.study.race.race import Race
from gradrace.study.results import Results, stack
from gradrace.study.stats import median
from gradrace.study.summary import cost

LONGEST = 2e6  # work × rows × weights: on large data, the start of a run shows its pace
LEAST_WORK = 3.0


def clock(race: Race, results: Results) -> pd.DataFrame:
    """Replay each setting, unscored, for the updates that its median run took to arrive."""
    problem, racers = race.task.problem, {racer.name: racer for racer in race.racers}
    most_work = max(LEAST_WORK, LONGEST / (len(problem.y) * problem.size))
    names, jobs = [], []
    for (name, setting), runs in results.runs.groupby(["optimizer", "setting"], sort=False):
        to_arrive = median(cost(runs, "updates_to_threshold"))
        affordable = most_work * (runs.updates.sum() + 1) / (runs.work.sum() + 1)
        updates = np.ceil(max(1.0, min(to_arrive, affordable)))
        entrant = racers[str(name)], results.manifest["optimizers"][name][setting]
        job = race.job(entrant, np.array([race.terms.tuning_seeds]))
        jobs.append(replace(job, marks=np.array([updates]), by_work=False, scored=False))
        names.append({"optimizer": name, "setting": setting})
    seconds, work = measure(problem, jobs)
    parts = [
        name | {"repeat": np.arange(len(times)), "seconds_per_work": times / done}
        for name, times, done in zip(names, seconds, work, strict=True)
    ]
    return stack(parts, "repeat")
