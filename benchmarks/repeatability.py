"""Does the verdict repeat? `python -m benchmarks.repeatability [FILE[@THRESHOLD] ...]`.

Races each data set with the seeds 0 to 9 and prints a Markdown table. A racer's costs do not depend
on who else races, so the verdict of every pair is worked out from the same races.
"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd

import gradrace
from gradrace.race.ranking import judge
from gradrace.results.store import Results

SEEDS = range(10)
HEADINGS = (
    "Data",
    "Winners",
    "Pairs with two winners",
    "Intervals that miss each other",
    "Cost varies by",
    "Widest interval",
    "`sgd` over `gd`",
    "Tuned above untuned",
)


def pair_winner(race: Results, pair: tuple[str, ...]) -> str | None:
    """The winner, had only these raced."""
    tables = {name: race.tables[name] for name in ("runs", "arrivals")}
    tables = {name: table[table.optimizer.isin(pair)] for name, table in tables.items()}
    tables["arrivals"] = tables["arrivals"].query("target == 'threshold'")
    winner: str | None = judge(Results(race.manifest, tables), race.tables["clock"]).manifest[
        "winner"
    ]
    return winner


def share_apart(costs: pd.DataFrame) -> float:
    """Of all pairs of one optimizer's intervals, the share that do not overlap."""
    pairs = combinations(costs[["work_low", "work_high"]].to_numpy(), 2)
    return float(np.mean([a[0] > b[1] or b[0] > a[1] for a, b in pairs]))


def row(source: str) -> list[str]:
    path, _, threshold = source.partition("@")
    data = gradrace.load(path)
    keys = {"threshold": float(threshold)} if threshold else {}
    races = [gradrace.compare(data, seed=seed, **keys) for seed in SEEDS]
    both = pd.concat([race.ranking.assign(seed=seed) for seed, race in enumerate(races)])
    tuned, default = (
        both[both.setting == setting].set_index(["optimizer", "seed"]).sort_index()
        for setting in ("tuned", "default")
    )
    by_optimizer, work = tuned.groupby("optimizer"), tuned.work
    print(by_optimizer.work.agg(["min", "median", "max"]).T.round(2).to_string(), file=sys.stderr)
    pairs = combinations(by_optimizer.groups, 2)
    flips = sum(len({pair_winner(race, pair) for race in races} - {None}) > 1 for pair in pairs)
    winners = pd.Series([race.winner or "none" for race in races]).value_counts()
    apart = by_optimizer.apply(share_apart)
    varies = by_optimizer.work.max() / by_optimizer.work.min()
    widths = (tuned.work_high / tuned.work_low).groupby("optimizer").max()
    return [
        data.name,
        ", ".join(f"{name} {count}×" for name, count in winners.items()),
        str(flips),
        f"{apart.max():.0%}",
        f"{varies.max():.2f}× (`{varies.idxmax()}`)",
        f"{widths.max():.2f}× (`{widths.idxmax()}`)",
        f"{(work['sgd'] / work['gd']).max():.2f}×",
        str((tuned.work_low > default.work_high).sum()),
    ]


if __name__ == "__main__":
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for argument in sys.argv[1:] or ["cleveland"]:
        print(f"| {' | '.join(row(argument))} |", flush=True)
