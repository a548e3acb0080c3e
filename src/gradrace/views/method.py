"""How a race was run, in sentences that are true of that race and fit for a paper."""

import math
from collections.abc import Iterator

from gradrace.datasets.phrases import counted
from gradrace.race import generalization
from gradrace.race.intervals import FEWEST_STUDIES, level
from gradrace.results.provenance import provenance
from gradrace.results.stats import DEADLINE
from gradrace.results.store import DECIDING, Results
from gradrace.results.summary import has_data, racers
from gradrace.settings.keys import OWN_CONDITIONS
from gradrace.views import text

WORK = "Work is counted arithmetic: one work is the cost of one gradient on all the training data."
SECONDS = "Times are those of the settings chosen for work."
STARTS = {"normal": "random weights", "zeros": "zero weights"}
SAMPLINGS = {
    "shuffle": "taken from reshuffled epochs",
    "random": "drawn afresh for each update",
    "ordered": "taken in a fixed order",
}
SCHEDULES = {
    "constant": "is constant",
    "inverse_sqrt": "falls as 1/√t",
    "cosine": "follows a cosine decay",
}


def work(results: Results) -> str:
    return WORK if has_data(results) else WORK.replace(" on all the training data", "")


def interval_name(race: Results) -> str:
    """Such as 95%, or `range` where the studies are too few for a level."""
    return "95%" if _is_bootstrapped(race) else level(race.manifest["settings"]["studies"])


def intervals(race: Results) -> str:
    terms = race.manifest["settings"]
    if _is_bootstrapped(race):
        return (
            f"Medians over {counted(terms['seeds'], 'seed')}, with 95% bootstrap intervals that "
            "leave out the luck of tuning."
        )
    studies = counted(terms["studies"], "tuning study", "tuning studies")
    if terms["studies"] < FEWEST_STUDIES:
        return f"Medians, with the range of all final runs: {studies} cannot give an interval."
    return f"Medians over {studies}, with {interval_name(race)} intervals."


def on_test_rows(race: Results) -> str:
    """When the verdict would say that the fastest generalizes worse."""
    if race.manifest["settings"]["studies"] < FEWEST_STUDIES:
        return "This race is too small to tell whether the fastest generalizes worse."
    return (
        "The fastest is said to generalize worse only if the interval of its test loss "
        f"{generalization.moment(race)} lies above a rival's, by over "
        f"{generalization.NEGLIGIBLE:.0%} of the gap, and by more than the choice of test "
        "rows would explain."
    )


def gap_start(race: Results) -> str:
    if race.manifest.get("format") == 1 or race.manifest["optimum"].get("fixed_start"):
        return "the loss at the start"
    return "the loss of a constant prediction"


def paragraph(race: Results) -> str:
    parts = (_problem, _goal, _tuning, _training, _statistics, _exceptions)
    return " ".join(sentence for part in parts for sentence in part(race))


def _problem(race: Results) -> list[str]:
    data, l2, names = race.manifest["data"], race.manifest["settings"]["l2"], racers(race)
    model = data["model"]
    own = text.settings(model["settings"])
    version = (race.manifest.get("provenance") or provenance())["packages"]["gradrace"]
    aim = "training the {} model" if has_data(race) else "minimizing the {} function"
    sentence = (
        f"We used gradrace {version} to race {counted(len(names), 'optimizer')} "
        f"({text.listed(names)}) at {aim.format(model['name'])}"
    )
    if own:
        sentence += f" ({own})"
    if has_data(race):
        sentence += f" on {data['name']}"
    if data.get("columns"):
        sentence += f" ({data['rows']:,} training rows, {counted(data['columns'], 'column')})"
    return [f"{sentence}, with an L2 penalty of {l2:g}." if l2 else f"{sentence}."]


def _goal(race: Results) -> list[str]:
    targets, loss = race.manifest["targets"], race.manifest["optimum"]["loss"]
    threshold, least = targets[DECIDING], f"the {text.least_loss(race)}, {loss:.6g}"
    where = f"lies {abs(threshold - loss):.2g} {'above' if threshold > loss else 'below'} {least}"
    for share, target in targets.items():
        if share != DECIDING and math.isclose(target, threshold):
            where = f"closes {share} of the gap from {gap_start(race)} to {least}"
    return [
        f"A run arrives when its {text.loss_name(race)} falls to {threshold:.6g} within "
        f"{DEADLINE:.0%} of its budget and stays at or below that.",
        f"This threshold {where}.",
        work(race),
    ]


def _tuning(race: Results) -> list[str]:
    sentences = [race.manifest["terms"], "Tuning seeks the least work to arrive."]
    if not _is_bootstrapped(race):
        sentences.append("A run that does not arrive counts as infinitely costly.")
    return sentences


def _training(race: Results) -> list[str]:
    terms = race.manifest["settings"]
    start = STARTS.get(str(terms["init"]), "given weights")
    starts = f"On each seed, all optimizers start from the same {start}."
    if race.manifest["optimum"].get("fixed_start"):
        starts = "All runs start from the same weights."
    batches = f"Mini-batches, where used, are {SAMPLINGS[terms['sampling']]}."
    return [
        starts,
        *([batches] if has_data(race) else []),
        f"The step size parameter {SCHEDULES[terms['schedule']]}.",
        *_protocol(race),
    ]


def _protocol(race: Results) -> Iterator[str]:
    """What the user set, for all or for one."""
    terms, said = race.manifest["settings"], ("sampling", "schedule")
    if others := {key: terms[key] for key in OWN_CONDITIONS if terms.get(key) and key not in said}:
        yield f"Runs have {text.settings(others)}."
    for name, racer in race.manifest["optimizers"].items():
        if own := {k: v for k, v in racer.get("conditions", {}).items() if v != terms.get(k)}:
            yield f"{name} has {text.settings(own)} instead."
    if pins := race.manifest.get("pins"):
        exempt = [
            f"{name} ({key})"
            for name, racer in race.manifest["optimizers"].items()
            for key, value in pins.items()
            if key in racer["ranges"] or racer["default"].get(key, value) != value
        ]
        but = f", but for {', '.join(exempt)}" if exempt else ""
        yield f"We pinned {text.settings(pins)} for every optimizer with such a setting{but}."
    for reason in race.manifest.get("left_out", {}).values():
        yield f"Left out: {reason}"


def _statistics(race: Results) -> list[str]:
    terms = race.manifest["settings"]
    if _is_bootstrapped(race):
        return [f"Costs are {intervals(race).lower()}"]
    if terms["studies"] < FEWEST_STUDIES:
        return [
            "Costs are medians, given with the range of all final runs.",
            f"With {counted(terms['studies'], 'study', 'studies')} there is no confidence "
            "interval, and no winner is named.",
        ]
    sentences = [
        f"Costs are medians over the studies of each study's median, with distribution-free "
        f"{interval_name(race)} intervals that cover both tuning and seeds."
    ]
    if race.manifest["threshold_in_doubt"]:
        return [*sentences, "No winner is named, as the least loss could not be confirmed."]
    return [
        *sentences,
        "An optimizer wins only if, for every rival, the interval of the rival's work over its "
        "own lies above 1.",
    ]


def _exceptions(race: Results) -> list[str]:
    entries, runs = race.manifest["optimizers"], race.runs
    cases = {
        "Intervals are widened where tuning ended early": [
            name for name, entry in entries.items() if entry["slack"] > 1
        ],
        "Not ranked on work, as some of its arithmetic is not counted": [
            name for name, entry in entries.items() if entry["uncounted"]
        ],
        "Runs that raised an error count as misses": list(
            runs.optimizer[runs.status == "failed"].unique()
        ),
    }
    return [f"{case}: {text.listed(names)}." for case, names in cases.items() if names]


def _is_bootstrapped(race: Results) -> bool:
    return "bootstrapped" in race.manifest
