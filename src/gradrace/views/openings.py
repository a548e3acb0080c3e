"""The few sentences with which a report answers its question."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from gradrace.datasets.phrases import counted
from gradrace.results.store import Results
from gradrace.results.summary import varying
from gradrace.units import significant
from gradrace.views import method, tables, text


def race(results: Results) -> list[str]:
    """What the verdict's words mean, and what tuning was worth."""
    threshold, loss = results.manifest["settings"]["threshold"], text.loss_name(results)
    sentences = [
        method.work(results),
        f"A run arrives when its {loss} falls to {threshold:.6g} and stays there.",
    ]
    ranking = results.tables["ranking"]
    work = ranking[ranking.counted].pivot(index="optimizer", columns="setting", values="work")
    if len(work):
        gains = (work.default / work.tuned).replace(np.inf, np.nan).dropna()
        if len(gains) and gains.max() >= 2:
            sentences.append(
                f"Tuning matters: at its default settings, {gains.idxmax()} needs "
                f"{significant(gains.max())} times the work that it needs when tuned."
            )
    return sentences


def races(by_label: Mapping[str, Results]) -> list[str]:
    """Races of format 1 have no `winner`, so their own verdicts must speak for them."""
    sentences = [f"Each of the {len(by_label)} data sets has a race of its own."]
    if not any("bootstrapped" in each.manifest for each in by_label.values()):
        wins = Counter(each.manifest["winner"] for each in by_label.values())
        undecided = wins.pop(None, 0)
        sentences += [
            f"{name} wins {counted(count, 'race')}." for name, count in wins.most_common()
        ]
        if undecided:
            sentences.append(f"There is no clear winner in {counted(undecided, 'race')}.")
    arrival = "A run arrives when its training loss falls to the threshold and stays there."
    return [*sentences, method.WORK, arrival]


def sweep(results: Results) -> list[str]:
    runs, first = results.runs, tables.ordered_settings(results).iloc[0]
    thresholds = runs.threshold.unique()
    loss = f"a {text.loss_name(results)} of {thresholds[0]:.6g}"
    goal = loss if len(thresholds) == 1 else "its threshold"
    sentences = [
        f"{runs.reached.sum():,} of {counted(len(runs), 'run')} reached {goal}, "
        "which means getting to it at least once."
    ]
    for status, verb in (("diverged", "diverged"), ("failed", "raised an error")):
        if count := (runs.status == status).sum():
            sentences.append(f"{count:,} {verb}.")
    keys = [key for key in varying(results)[1:] if pd.notna(first[key])]
    name = " ".join([first.optimizer, *(text.setting(key, first[key]) for key in keys)])
    if np.isfinite(first.work_to_threshold):
        sentences.append(
            f"The cheapest setting is {name}, with a median of "
            f"{significant(first.work_to_threshold)} work to reach it."
        )
    elif np.isfinite(first.loss):
        sentences.append(f"The lowest median final loss is {first.loss:.6g}, with {name}.")
    return [*sentences, method.work(results)]
