"""Tune every racer in several independent studies, then run what they found on fresh seeds."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gradrace.compile.cache import ENGINE, digest
from gradrace.core.arrays import Integers
from gradrace.core.threads import cores
from gradrace.errors import InputError
from gradrace.optimizers.optimizer import Optimizer, by_stem
from gradrace.race import final
from gradrace.race.field import Field
from gradrace.race.final import Entrant
from gradrace.race.scoring import Goal
from gradrace.race.space import SearchSpace
from gradrace.race.study import Study
from gradrace.race.terms import Terms, choose_terms, least_budget
from gradrace.race.tuned import Tuned
from gradrace.results.manifest import Manifest, Request, Setting
from gradrace.results.store import DECIDING, Results, read_manifest, stack
from gradrace.runs.grid import make_job
from gradrace.runs.job import Job
from gradrace.runs.runner import Runner
from gradrace.runs.scale import Scale
from gradrace.runs.speed import python_seconds_per_work, seconds_per_work
from gradrace.runs.task import Task
from gradrace.settings.keys import Conditions, Racing
from gradrace.units import as_loss

SHARES = (0.9, 0.99, 0.999, 0.9999)  # of the gap to the optimum
TRIAL_WORK = 30  # a rough cost of one trial
TRIAL_SECONDS = 1e-4  # of Python, to propose and to score it


@dataclass(frozen=True)
class Race:
    task: Task
    field: Field
    terms: Terms
    conditions: Conditions
    untuned: Mapping[str, Setting]  # each racer's defaults, whatever the problem's scale
    is_continued: bool = False  # whether the terms are a stored race's, in place of its own

    @property
    def racers(self) -> list[Optimizer]:
        return self.field.racers

    @classmethod
    def plan(cls, task: Task, field: Field, racing: Racing) -> "Race":
        field = field.suited_to(task)
        conditions = Conditions.pick(vars(racing))
        for racer in field.racers:
            racer.require_step_size(replace(conditions, **racer.conditions))
        trivial = task.problem.trivial_loss(conditions.l2)
        if conditions.threshold is not None and conditions.threshold >= trivial:
            raise InputError(
                f"The loss is {as_loss(trivial)} before anything is learned, so there is nothing "
                "to race for. Lower threshold."
            )
        if not task.optimum(conditions.l2).loss < trivial:
            raise InputError(
                "No weights do better than those that have learned nothing, so there is nothing "
                "to race for. Check the label and the columns, or the model's start."
            )
        terms = choose_terms(task.problem, field.racers, racing, least_budget(task, conditions))
        untuned = {racer.name: dict(racer.defaults) for racer in field.racers}
        field = field.at_scale(Scale.of(task.problem, conditions.l2))
        return cls(task, field, terms, conditions, untuned)

    def request(self) -> Request:
        racers = {o.name: digest(o.step.fingerprint, o.config) for o in self.racers}
        return {
            "kind": "race",
            "data": self.task.identity,
            "code": ENGINE,
            "settings": digest(self.terms, self.conditions),
            "optimizers": {**racers, **self.field.left_out},
        }

    def extends(self, earlier: Request) -> bool:
        """Whether this is the earlier race but for its racers."""
        return all(earlier.get(k) == v for k, v in self.request().items() if k != "optimizers")

    def continuing(self, folder: Path, given: Racing) -> "Race":
        """On the terms of a race in the folder that it extends, unless others were given."""
        try:
            manifest = read_manifest(folder)
        except InputError:  # there is none, or claiming the folder will say what is wrong
            return self
        stored = {k: v for k, v in manifest.get("settings", {}).items() if k in vars(self.terms)}
        asked = {key: value for key, value in given.changes().items() if key in stored}
        if given.trials is not None:  # which lifts the allowance
            asked["tuning_work"] = given.tuning_work
        terms = replace(self.terms, **stored)
        continued = replace(self, terms=terms, is_continued=terms != self.terms)
        is_allowed = asked.items() <= stored.items()
        return continued if is_allowed and continued.extends(manifest["request"]) else self

    @property
    def kept_terms(self) -> dict[str, object]:
        """The keys that a command must add, to repeat this race in another folder."""
        terms = asdict(self.terms) if self.is_continued else {}
        return {key: value for key, value in terms.items() if value is not None}

    def estimate(self) -> float:
        """Rough seconds on this machine."""
        terms, problem = self.terms, self.task.problem
        tuning = terms.studies * min(terms.allowance, TRIAL_WORK * terms.trials)
        compiled = len(self.racers) * seconds_per_work(problem) / cores()
        uncompiled = python_seconds_per_work(problem, self.racers)
        searching = len(self.racers) * terms.studies * terms.trials * TRIAL_SECONDS
        return searching + (tuning + terms.final_work) * (compiled + uncompiled)

    def targets(self) -> tuple[dict[str, float], list[str]]:
        """The losses to arrive at, and a note if the threshold had to give way."""
        l2 = self.conditions.l2
        targets = {f"{100 * share:g}%": self.task.target(share, l2) for share in SHARES}
        threshold = self.task.threshold(self.conditions.threshold, l2)
        if note := self.task.unreachable(threshold, l2):
            share = self.task.default_share(l2)
            threshold = self.task.target(share, l2)
            note += (
                f" The race is decided at {as_loss(threshold)} instead, which closes "
                f"{100 * share:.8g}% of the gap."
            )
        return targets | {DECIDING: threshold}, [note] if note else []

    def run(self, runner: Runner) -> Results:
        """All that needs no clock."""
        targets, notes = self.targets()
        tuned = self._tune(runner, targets[DECIDING])
        entrants = [entrant for each in tuned for entrant in self._entrants(each)]
        tables = final.run(runner, entrants, targets)
        errors = final.errors(self.task.problem, entrants, tables["runs"])
        tables["trials"] = stack([part for each in tuned for part in each.columns()], "trial")
        racers = {each.racer.name: each.describe(tables["runs"], self.terms) for each in tuned}
        is_unconfirmed = self.task.optimum(self.conditions.l2).kind == "unconfirmed"
        manifest: Manifest = {
            "kind": "race",
            "request": self.request(),
            "settings": asdict(self.terms)
            | asdict(self.conditions)
            | {"threshold": targets[DECIDING]},
            "terms": self.terms.describe(),
            "grid_ratio": self.terms.grid_ratio,
            "targets": targets,
            "threshold_in_doubt": is_unconfirmed and self.conditions.threshold is None,
            "optimizers": racers,
            "stems": by_stem(self.racers),
            "pins": dict(self.field.pins),
            "left_out": dict(self.field.left_out),
            "notes": [*notes, *self.field.notes, *errors],
        }
        return Results(manifest | self.task.describe(self.conditions.l2), tables)

    def job(self, racer: Optimizer, setting: Setting, seeds: Integers) -> Job:
        conditions = replace(self.conditions, **racer.conditions)
        job = make_job(racer, conditions, self.terms.checkpoints, seeds, setting)
        return replace(job, by_work=True, uncounted=bool(racer.uncounted), forgiving=racer.own)

    def _tune(self, runner: Runner, threshold: float) -> list[Tuned]:
        least = self.task.optimum(self.conditions.l2).loss
        trivial = self.task.problem.trivial_loss(self.conditions.l2)
        # A threshold of the user's own may lie below a best known loss.
        floor = least if least < threshold else threshold - (trivial - least) / 100
        goal = Goal(threshold, floor, self.terms.tuning_seeds)
        spaces = [SearchSpace(racer, len(self.task.problem.y)) for racer in self.racers]
        one_trial = replace(self.terms, trials=1)  # where there is nothing to tune
        studies = [
            Study(
                self.job(racer, {}, self._seeds(study)[0]),
                space,
                self.terms if racer.tune else one_trial,
                goal,
            )
            for racer, space in zip(self.racers, spaces, strict=True)
            for study in range(self.terms.studies)
        ]
        found = list(runner.run(studies, "Tuning", sum(map(len, studies))))
        count = self.terms.studies
        return [
            Tuned(racer, self.untuned[racer.name], space, found[i * count : (i + 1) * count])
            for i, (racer, space) in enumerate(zip(self.racers, spaces, strict=True))
        ]

    def _entrants(self, tuned: Tuned) -> Iterator[Entrant]:
        untuned = [tuned.untuned] * self.terms.studies
        for setting, by_study in (("tuned", tuned.best), ("default", untuned)):
            for study, values in enumerate(by_study):
                job = self.job(tuned.racer, values, self._seeds(study)[1])
                yield Entrant(tuned.racer.name, setting, study, values, job)

    def _seeds(self, study: int) -> tuple[Integers, Integers]:
        return self.terms.study_seeds(self.conditions.seed, study)
