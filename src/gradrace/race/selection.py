"""A stored race cut down to some of its racers."""

from collections.abc import Sequence

from gradrace.race.ranking import judge
from gradrace.results.store import Results


def select(race: Results, names: Sequence[str]) -> Results:
    """Racers do not affect each other, so this is the race that they would have run alone."""
    everyone = race.manifest["optimizers"]
    left_out = tuple(f"{name} raised" for name in everyone if name not in names)
    notes = [note for note in race.manifest["notes"] if not note.startswith(left_out)]
    if left_out:
        notes.append(f"Shown here: {len(names)} of the race's {len(everyone)} optimizers.")
    racers = {name: racer for name, racer in everyone.items() if name in names}
    chosen = race.only(names)
    chosen.manifest.update({"optimizers": racers, "notes": notes})
    if "bootstrapped" not in race.manifest:
        return judge(chosen, chosen.tables["clock"])
    # The intervals of format 1 cannot be worked out again, and so neither can its verdict.
    verdict = race.manifest["verdict"]
    chosen.manifest["verdict"] = {cost: f"In the whole race: {verdict[cost]}" for cost in verdict}
    return chosen
