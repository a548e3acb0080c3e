"""Does the verdict repeat? `python -m benchmarks.repeatability [FILE[@THRESHOLD] ...]`.

With `--racers=gd,sgd,…`, which must include those two, only they race. `--model=mlp` chooses the
model, and `--races=5` makes fewer races.

Races each data set with the seeds 0 to 9 and prints a Markdown table. A racer's costs do not depend
on who else races, so the verdict of every pair is worked out from the same races.
"""

import argparse
import sys
from itertools import combinations

import numpy as np
import pandas as pd

import gradrace
from gradrace.race.ranking import all_costs
from gradrace.race.verdict import Standings
from gradrace.results.store import Results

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


def pair_winners(race: Results) -> list[str | None]:
    """For each pair of racers, the winner had only they raced."""
    work = {
        name: costs.work
        for (name, *which), _, costs in all_costs(race, race.tables["clock"])
        if which == ["tuned", "threshold"]
    }
    pairs = combinations(work.items(), 2)
    return [Standings.of(race, dict(pair)).winner for pair in pairs]


def share_apart(costs: pd.DataFrame) -> float:
    """Of all pairs of one optimizer's intervals, the share that do not overlap."""
    pairs = combinations(costs[["work_low", "work_high"]].to_numpy(), 2)
    return float(np.mean([a[0] > b[1] or b[0] > a[1] for a, b in pairs]))


def row(source: str, racers: list[str], model: str | None, count: int) -> list[str]:
    path, _, threshold = source.partition("@")
    data = gradrace.load(path)
    keys = {"threshold": float(threshold)} if threshold else {}
    races = []
    for seed in range(count):
        races.append(
            race := gradrace.compare(data, optimizer=racers, model=model, seed=seed, **keys)
        )
        costs = race.ranking.query("setting == 'tuned'").set_index("optimizer").work
        print(seed, race.winner, costs.round(2).to_dict(), file=sys.stderr, flush=True)
    both = pd.concat([race.ranking.assign(seed=seed) for seed, race in enumerate(races)])
    tuned, default = (
        both[both.setting == setting].set_index(["optimizer", "seed"]).sort_index()
        for setting in ("tuned", "default")
    )
    by_optimizer, work = tuned.groupby("optimizer"), tuned.work
    by_pair = zip(*map(pair_winners, races), strict=True)
    flips = sum(len(set(named) - {None}) > 1 for named in by_pair)
    winners = pd.Series([race.winner or "none" for race in races]).value_counts()
    apart = by_optimizer.apply(share_apart)
    varies = by_optimizer.work.max() / by_optimizer.work.min()
    widths = (tuned.work_high / tuned.work_low).groupby("optimizer").max()
    return [
        f"{data.name}, `{model}`" if model else data.name,
        ", ".join(f"{name} {wins}×" for name, wins in winners.items()),
        str(flips),
        f"{apart.max():.0%}",
        f"{varies.max():.2f}× (`{varies.idxmax()}`)",
        f"{widths.max():.2f}× (`{widths.idxmax()}`)",
        f"{(work['sgd'] / work['gd']).max():.2f}×",
        str((tuned.work_low > default.work_high).sum()),
    ]


if __name__ == "__main__":
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    parser = argparse.ArgumentParser()
    parser.add_argument("sources", nargs="*", default=["cleveland"])
    parser.add_argument("--racers", default="default")
    parser.add_argument("--model")
    parser.add_argument("--races", type=int, default=10)
    arguments = parser.parse_args()
    for source in arguments.sources:
        cells = row(source, arguments.racers.split(","), arguments.model, arguments.races)
        print(f"| {' | '.join(cells)} |", flush=True)
