"""Who races, and with which values and ranges of the user's choosing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gradrace.errors import InputError, unknown
from gradrace.optimizers.catalog import members, resolve_all
from gradrace.optimizers.optimizer import Optimizer, as_ranges, by_stem
from gradrace.runs.scale import Scale, rescaled
from gradrace.runs.task import Task
from gradrace.settings.keys import FURTHER, OWN_CONDITIONS, Racing, Training

Find = Callable[[object], list[Optimizer]]  # what a name, a file, `default` or `all` stands for


@dataclass(frozen=True)
class Field:
    racers: list[Optimizer]
    pins: Mapping[str, float | str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)  # with the reason
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, choices: Sequence[object], find: Find = members) -> "Field":
        """A lone rule of the user's own races the default field."""
        found = [racer for choice in choices for racer in find(choice)]
        if len(found) == 1 and found[0].own:
            found = [*find("default"), *found]
        return cls(resolve_all(found))

    @property
    def settings(self) -> list[str]:
        """Those that any racer has."""
        return list(dict.fromkeys(key for racer in self.racers for key in racer.defaults))

    @property
    def names(self) -> dict[str, str]:
        """All that a racer may be called by, with its name."""
        return by_stem(self.racers) | {racer.name: racer.name for racer in self.racers}

    def pinned(self, keys: Mapping[str, Any]) -> "Field":
        """Each value, and each range under `tune`, goes to all the racers that have its key.

        Then the keys under a racer's name go to it alone.
        """
        values = {key: value for key, value in keys.items() if value is not None}
        ranges = as_ranges("A race", values.pop("tune", None))
        singly = {key: values.pop(key) for key in list(values) if isinstance(values[key], Mapping)}
        for key in (*(key for key in values if key not in OWN_CONDITIONS), *ranges):
            self._require(key)
        for_all = [racer.changed(_for(racer, values, ranges)) for racer in self.racers]
        racers = {racer.name: racer for racer in for_all}
        pins = {
            key: racer.defaults[key]
            for key in values
            for racer in for_all
            if key in racer.defaults and key not in ranges
        }
        for called, changes in singly.items():
            if called not in self.names:
                raise unknown("racer", called, self.names)
            racers[self.names[called]] = racers[self.names[called]].changed(changes)
        notes = [
            f"{key}={values[key]} overrules the {key} that {racer.name} has in its file."
            for racer in self.racers
            for key, own in racer.conditions.items()
            if key in values and racers[racer.name].conditions[key] != own
        ]
        notes += self._off_the_full_batch(racers) if "batch_size" in pins else []
        return replace(self, racers=list(racers.values()), pins=pins, notes=notes)

    def suited_to(self, task: Task) -> "Field":
        """Those that can run on the task, tried out on it."""
        obstacles = {racer.name: task.obstacle(racer) for racer in self.racers}
        left_out = {name: obstacle for name, obstacle in obstacles.items() if obstacle}
        racers = [racer for racer in self.racers if racer.name not in left_out]
        return replace(self, racers=[*map(task.admit, racers or self.racers)], left_out=left_out)

    def at_scale(self, scale: Scale) -> "Field":
        """Those that are tuned start from, and are tuned over, values in the problem's units."""
        racers = [rescaled(racer, scale) if racer.tune else racer for racer in self.racers]
        if [racer.config for racer in racers] == [racer.config for racer in self.racers]:
            return self
        note = (
            f"Tuning follows this problem's units: {scale.describe()}. Values and ranges that you "
            "set are left alone, as are the untuned runs."
        )
        return replace(self, racers=racers, notes=[*self.notes, note])

    def _require(self, key: str) -> None:
        if key == "steps":
            raise InputError("A race has a budget of work, not of steps. Set budget=500, say.")
        if key in self.settings:
            return
        if key in (*Training.declared(), *FURTHER):
            raise InputError(f"No racer has {key} as a setting: only {', '.join(self.settings)}.")
        raise unknown("key", key, [*Racing.declared(), "tune", *self.settings])

    def _off_the_full_batch(self, pinned: Mapping[str, Optimizer]) -> list[str]:
        """A pin holds for all, but it makes another method of one that is meant for all rows."""
        moved = [
            racer.name
            for racer in self.racers
            if "batch_size" not in racer.tune
            and racer.defaults["batch_size"] == "full" != pinned[racer.name].defaults["batch_size"]
        ]
        note = (
            f"The pinned batch size also holds for {', '.join(moved)}, which would otherwise use "
            "the full batch. To exempt one, set NAME.batch_size=full."
        )
        return [note] if moved else []


def _for(
    racer: Optimizer, values: Mapping[str, object], ranges: Mapping[str, object]
) -> dict[str, object]:
    """Those that the racer has. It takes the race's conditions anyway, but for its own."""
    tune = {key: ends for key, ends in ranges.items() if racer.has(key)}
    return {key: value for key, value in values.items() if racer.has(key)} | {"tune": tune}
