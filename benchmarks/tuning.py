"""One study's tuning, against Optuna's TPE driving `gradrace.sweep`, in CPU time."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna

import gradrace
from benchmarks.timing import row

STUDIES, SEEDS, MOST_TRIALS = 6, 8, 400
BUDGET, THRESHOLD = 500, 0.36
GLANCE = 24  # epochs
SCORED = 160  # points of a run
EQUAL = 1.05  # a setting within this of ours is as good


def against_optuna() -> Iterator[str]:
    """TPE gets the race's ranges and default, and is stopped once its best setting is as good.

    As in a race, only a trial that would take the lead pays for the whole budget.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    data = gradrace.load("cleveland")
    for name in ("sgd", "adam"):
        gradrace.compare(data, optimizer=name, studies=1, trials=4)  # compiles
        start = time.process_time()
        race = gradrace.compare(data, optimizer=name, studies=STUDIES, seeds=1)
        ours = (time.process_time() - start) / STUDIES  # final runs and timings included
        racer = race.manifest["optimizers"][name]
        goal = EQUAL * np.median([_fresh_cost(data, name, best) for best in racer["studies"]])
        searches = [_tpe(data, name, racer, goal, seed) for seed in range(STUDIES)]
        seconds, reached = zip(*searches, strict=True)
        peer = f"Optuna's TPE, which got there in {sum(reached)} of {STUDIES} studies"
        work = f"Tuning `{name}` on Cleveland to {goal:.2f} work, CPU time"
        yield row(work, ours, peer, float(np.median(seconds)), 0.0)


def _tpe(data: Any, name: str, racer: Any, goal: float, seed: int) -> tuple[float, bool]:
    """Its CPU seconds, without those spent on checking its best setting against the goal."""
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial({key: racer["default"][key] for key in racer["ranges"]})
    seconds, best = 0.0, np.inf
    for _ in range(MOST_TRIALS):
        start = time.process_time()
        trial = study.ask()
        setting = {
            "alpha": trial.suggest_float("alpha", *racer["ranges"]["alpha"], log=True),
            "beta": trial.suggest_float("beta", *racer["ranges"]["beta"]),
            "batch_size": trial.suggest_int("batch_size", 4, len(data.y), log=True),
        }
        costs = _costs(data, name, setting, range(SEEDS), GLANCE)
        if costs.max() < GLANCE and np.log(costs).mean() < best:
            costs = np.maximum(costs, _costs(data, name, setting, range(SEEDS), BUDGET))
        cost = float(np.log(costs).mean())
        study.tell(trial, cost)
        seconds += time.process_time() - start
        if cost < best:
            best = cost
            if _fresh_cost(data, name, setting) <= goal:
                return seconds, True
    return seconds, False


def _fresh_cost(data: Any, name: str, setting: dict[str, Any]) -> float:
    seeds = range(10**6, 10**6 + 21)
    early, late = (_costs(data, name, setting, seeds, epochs) for epochs in (GLANCE, BUDGET))
    return float(np.median(np.maximum(early, late)))


def _costs(data: Any, name: str, setting: dict[str, Any], seeds: range, epochs: int) -> Any:
    """Each seed's work to stay below the threshold. One that ends above it pays for its gap too."""
    batches = 1 if setting["batch_size"] == "full" else -(-len(data.y) // setting["batch_size"])
    steps = epochs * batches
    every = max(1, steps // SCORED)
    keys = {"steps": steps, "score_every": every, "seed": seeds}
    results = gradrace.sweep(data, optimizer=name, **keys, **setting)
    above = results.curves[~(results.curves.loss <= THRESHOLD)].groupby("run")["update"].max()
    work = (above + every) * results.runs.work / results.runs.updates
    excess = (results.runs.loss.fillna(np.inf) - THRESHOLD).clip(0, 1)
    if epochs > GLANCE:  # the early part is known better from the glance
        work = work.where(work > GLANCE, 0)
    return (work * (1 + 100 * excess)).to_numpy()
