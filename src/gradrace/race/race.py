"""Tune every racer in several independent studies, then run what they found on fresh seeds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from gradrace.compile.cache import ENGINE, digest
from gradrace.core.arrays import Integers
from gradrace.core.threads import cores
from gradrace.errors import InputError
from gradrace.optimizers.optimizer import Optimizer, resolve_all
from gradrace.race import final
from gradrace.race.final import Entrant
from gradrace.race.scoring import Goal
from gradrace.race.space import SearchSpace, Setting
from gradrace.race.study import Study
from gradrace.race.terms import Terms, choose_terms, seconds_per_work
from gradrace.race.tuned import Tuned
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import DECIDING, Results, stack
from gradrace.runs.grid import make_job
from gradrace.runs.job import Job
from gradrace.runs.runner import Runner
from gradrace.runs.task import Task
from gradrace.runs.tryout import run_plainly
from gradrace.settings.keys import Conditions, Racing

SHARES = (0.9, 0.99, 0.999, 0.9999)  # of the gap to the optimum
TRIAL_WORK = 60  # a rough cost of one trial

Find = Callable[[object], list[Optimizer]]  # what a name, a file or `all` stands for


@dataclass(frozen=True)
class Race:
    task: Task
    racers: list[Optimizer]
    terms: Terms
    conditions: Conditions

    @classmethod
    def plan(
        cls,
        task: Task,
        choices: Sequence[object],
        racing: Racing,
        find: Find = lambda choice: resolve_all([choice]),
    ) -> "Race":
        terms, conditions = choose_terms(task.problem, racing), Conditions.pick(vars(racing))
        race = cls(task, _line_up(task, choices, find), terms, conditions)
        trivial = task.problem.trivial_loss(conditions.l2)
        if conditions.threshold is not None and conditions.threshold >= trivial:
            raise InputError(
                f"A model that predicts the same for every row has a loss of {trivial:.4f} "
                "already, so there is nothing to race for. Lower threshold."
            )
        if not task.optimum(conditions.l2).loss < trivial:
            raise InputError(
                "No model does better than one that predicts the same for every row, so there is "
                "nothing to race for. Check the label and the columns."
            )
        return race

    def request(self) -> Request:
        racers = {
            o.name: digest(o.step.fingerprint, dict(o.defaults), dict(o.tune)) for o in self.racers
        }
        return {
            "kind": "race",
            "data": self.task.identity,
            "code": ENGINE,
            "settings": digest(self.terms, self.conditions),
            "optimizers": racers,
        }

    def extends(self, earlier: Request) -> bool:
        """Whether this is the earlier race but for its racers."""
        return all(earlier.get(k) == v for k, v in self.request().items() if k != "optimizers")

    def estimate(self) -> float:
        """Rough seconds on this machine."""
        terms = self.terms
        tuning = terms.studies * min(terms.tuning_work or math.inf, TRIAL_WORK * terms.trials)
        work = len(self.racers) * (tuning + terms.final_work)
        return work * seconds_per_work(self.task.problem) / 2 / cores()

    def targets(self) -> tuple[dict[str, float], list[str]]:
        """The losses to arrive at, and a note if the threshold had to give way."""
        l2 = self.conditions.l2
        targets = {f"{100 * share:g}%": self.task.target(share, l2) for share in SHARES}
        threshold = self.task.threshold(self.conditions.threshold, l2)
        if note := self.task.unreachable(threshold, l2):
            share = self.task.default_share(l2)
            threshold = self.task.target(share, l2)
            note += (
                f" The race is decided at {threshold:.4f} instead, which closes {share:.0%} of "
                "the gap."
            )
        return targets | {DECIDING: threshold}, [note] if note else []

    def run(self, runner: Runner) -> Results:
        """All that needs no clock."""
        targets, notes = self.targets()
        tuned = self._tune(runner, targets[DECIDING])
        tables = self._finals(runner, tuned, targets)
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
            "notes": [*notes, *self._errors(tuned, tables["runs"])],
        }
        return Results(manifest | self.task.describe(self.conditions.l2), tables)

    def job(self, racer: Optimizer, setting: Setting, seeds: Integers) -> Job:
        job = make_job(racer, self.conditions, self.terms.checkpoints, seeds, setting)
        return replace(job, by_work=True, uncounted=bool(racer.uncounted), forgiving=racer.own)

    def _tune(self, runner: Runner, threshold: float) -> list[Tuned]:
        least = self.task.optimum(self.conditions.l2).loss
        trivial = self.task.problem.trivial_loss(self.conditions.l2)
        # A threshold of the user's own may lie below a best known loss.
        floor = least if least < threshold else threshold - (trivial - least) / 100
        goal = Goal(threshold, floor, self.terms.tuning_seeds)
        spaces = [SearchSpace(racer, len(self.task.problem.y)) for racer in self.racers]
        studies = [
            Study(self.job(racer, {}, self._seeds(study)[0]), space, self.terms, goal)
            for racer, space in zip(self.racers, spaces, strict=True)
            for study in range(self.terms.studies)
        ]
        found = list(runner.run(studies, "Tuning", sum(map(len, studies))))
        count = self.terms.studies
        return [
            Tuned(racer, space, found[i * count : (i + 1) * count])
            for i, (racer, space) in enumerate(zip(self.racers, spaces, strict=True))
        ]

    def _finals(
        self, runner: Runner, tuned: list[Tuned], targets: dict[str, float]
    ) -> dict[str, pd.DataFrame]:
        entrants = [entrant for each in tuned for entrant in each.entrants()]
        jobs = [self._final(entrant) for entrant in entrants]
        traces = runner.run(jobs, "Racing", sum(map(len, jobs)))
        return final.tables(self.task, zip(entrants, jobs, traces, strict=True), targets)

    def _final(self, entrant: Entrant) -> Job:
        return self.job(entrant.racer, entrant.values, self._seeds(entrant.study)[1])

    def _seeds(self, study: int) -> tuple[Integers, Integers]:
        return self.terms.study_seeds(self.conditions.seed, study)

    def _errors(self, tuned: list[Tuned], runs: pd.DataFrame) -> list[str]:
        """For each racer that raised an error in a final run, where and why."""
        entrants = [entrant for each in tuned for entrant in each.entrants()]
        notes = []
        for name, failed in runs[runs.status == "failed"].groupby("optimizer", sort=False):
            entrant, run = divmod(int(failed.run.iloc[0]), self.terms.seeds)
            job = replace(self._final(entrants[entrant]).only(run), forgiving=False)
            note = (
                f"{name} raised an error in {len(failed)} of its final runs, which count as misses"
            )
            try:
                run_plainly(self.task.problem, job)
            except InputError as error:
                note += f": {error}"
            notes.append(note.rstrip(".") + ".")
        return notes


def _line_up(task: Task, choices: Sequence[object], find: Find) -> list[Optimizer]:
    """A field leaves out what does not suit the task. A lone own optimizer races the default."""

    def suitable(choice: object) -> list[Optimizer]:
        return [o for o in find(choice) if choice not in ("all", "default") or not task.obstacle(o)]

    racers = [racer for choice in choices for racer in suitable(choice)]
    if len(racers) == 1 and racers[0].own:
        racers = [*suitable("default"), *racers]
    return [task.admit(racer) for racer in resolve_all(racers)]
