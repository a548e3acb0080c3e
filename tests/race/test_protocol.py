"""Pins, variants and ranges of the user's choosing, through the commands and Python."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import gradrace
from gradrace.optimizers.catalog import resolve
from gradrace.race.terms import LADDER
from gradrace.views import report
from gradrace.views.figures.marks import look

QUICK = ["budget=60", "studies=2", "trials=4", "tuning_seeds=1", "seeds=1"]
COSINE = "Adam, cosine decay"


@pytest.fixture(autouse=True)
def examples(cli, root):
    shutil.copy(root / "examples/adam_cosine.yaml", ".")


def values(table, key):
    return {name: set(rows[key].dropna()) for name, rows in table.groupby("optimizer")}


def test_a_pin_holds_for_every_racer_that_has_the_key(cleveland, quick):
    racers = ["adam", "gd", "adagrad"]
    race = gradrace.compare(cleveland, None, racers, batch_size=32, beta=0.5, beta2=0.9, **quick)
    for table in (race.trials, race.runs):  # with the untuned runs
        assert set(table.batch_size) == {32}
        assert values(table, "beta") == {"adam": {0.5}, "gd": {0.5}, "adagrad": set()}
        assert set(table.beta2.dropna()) == {0.9}
    assert race.trials.alpha.nunique() > 3
    assert race.manifest["pins"] == {"batch_size": 32, "beta": 0.5, "beta2": 0.9}
    assert "also holds for gd," in repr(race)


def test_a_racer_with_nothing_to_tune_costs_what_a_plain_run_does(cleveland, quick):
    race = gradrace.compare(cleveland, optimizer="gd", alpha=2, beta=0, **quick)
    plain = gradrace.fit(cleveland, optimizer="gd", alpha=2, beta=0)
    assert set(race.ranking.updates) == {plain.updates_to_threshold}
    assert len(race.trials) == quick["studies"]


def test_ranges_for_all_and_for_one(cleveland, quick):
    own = {"tune": {"alpha": (2, 3), "beta": None}}
    race = gradrace.compare(
        cleveland, None, ["adam", "gd"], tune={"alpha": (0.2, 0.3)}, gd=own, **quick
    )
    alphas = race.trials.groupby("optimizer").alpha
    assert alphas.get_group("adam").between(0.2, 0.3).all()
    assert alphas.get_group("gd").between(2, 3).all()
    assert values(race.trials, "beta")["gd"] == {0}


@pytest.mark.parametrize(
    ("keys", "schedule"), [([], "cosine"), (["schedule=constant"], "constant")]
)
def test_a_variant_trains_as_its_rule_does_with_its_keys(cli, cleveland, keys, schedule):
    plain = gradrace.fit(cleveland, beta2=0.99, schedule=schedule, steps=20).loss
    cli("train", "optimizer=adam_cosine.yaml", "steps=20", *keys, "out=one")
    runs = gradrace.read_results("one").runs
    assert (runs.optimizer[0], runs.loss[0]) == (COSINE, plain)
    given = dict(key.split("=") for key in keys)
    assert gradrace.fit(cleveland, optimizer="adam_cosine.yaml", steps=20, **given).loss == plain


def test_the_report_gives_the_protocol_and_a_command_that_repeats_it(cli, cleveland, quick):
    Path("odd.yaml").write_text("name: '<b>50% & $x_1$'\nrule: gd\nbeta: 0.25\n")
    changes = ["batch_size=32", "odd.batch_size=full", "adam_cosine.tune.alpha=[0.1,0.2]"]
    cli("compare", "optimizer=adam_cosine.yaml,adam,odd.yaml", *changes, *QUICK, "out=one")
    race, page = gradrace.read_results("one"), Path("one/report.html").read_text("utf-8")
    for words in (f"{COSINE} has schedule=cosine", "pinned batch_size=32", "alpha=0.1 to 0.2"):
        assert words in page
    assert "batch_size=full, beta=0.25" in page
    assert "<b>50%" not in page
    assert "could not be drawn" not in page
    assert r"50\% \& \$x\_1\$" in Path("one/ranking.tex").read_text("utf-8")

    keys = {"batch_size": 32, "beta2": 0.99, "tune": {"alpha": (0.1, 0.2)}, "schedule": "cosine"}
    alone = gradrace.compare(cleveland, optimizer="adam", **keys, **quick | {"studies": 2})
    assert list(race.runs[race.runs.optimizer == COSINE].loss) == list(alone.runs.loss)
    said = cli(*shlex.split(race.manifest["command"])[1:], "out=one")
    assert "already holds these results" in said


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_variant_is_read_as_people_save_it(encoding):
    Path("it.yml").write_text("name: Größe ${x}\r\nrule: adam\r\neps: 1e-4\r\n", encoding)
    variant = resolve("it.yml")
    assert (variant.name, variant.defaults["eps"]) == ("Größe ${x}", 0.0001)


@pytest.mark.parametrize("called", ["adam_cosine", "adam_cosine.yaml", f'"{COSINE}"'])
def test_a_report_takes_a_variant_by_its_name_or_its_file(
    cli, cleveland, quick, monkeypatch, called
):
    racers, drawn = ["gd", "adam_cosine.yaml"], []
    gradrace.compare(cleveland, None, racers, **quick).write(Path("race"))
    gradrace.sweep(cleveland, None, racers, steps=2).write(Path("sweep"))
    for kind in ("race", "sweep"):
        monkeypatch.setattr(report, f"write_{kind}", lambda shown, *_, **__: drawn.append(shown))
        cli("report", kind, f"optimizer={called}", f"out={kind}_of_one")
    assert [set(shown.runs.optimizer) for shown in drawn] == [{COSINE}, {COSINE}]


@gradrace.optimizer
def doubled(f, w):
    return w - 2 * f.grad(w)


@pytest.mark.parametrize(
    ("key", "on", "off"), [("warmup", 5, 0), ("schedule", "cosine", "constant")]
)
def test_a_rule_without_a_step_size_refuses_what_acts_on_one(cleveland, quick, key, on, off):
    for command in (gradrace.fit, gradrace.sweep, gradrace.compare):
        with pytest.raises(ValueError, match=rf"no step size .* doubled\.{key}={off} exempts"):
            command(cleveland, None, doubled, **{key: on})
    race = gradrace.compare(
        cleveland, None, [doubled, "gd"], doubled={key: off}, **{key: on}, **quick
    )
    assert race.manifest["optimizers"]["doubled"]["conditions"] == {key: off}


def test_a_rule_without_a_step_size_races(cleveland, quick):
    race = gradrace.compare(cleveland, None, [doubled, "gd"], alpha=2, beta=0, **quick)
    ours, theirs = (runs for _, runs in race.runs.groupby("optimizer"))
    assert list(ours.updates_to_threshold) == list(theirs.updates_to_threshold)
    assert ours.alpha.isna().all()


def test_the_pipeline_refuses_two_optimizers_of_one_name(cli):
    Path("twin.yaml").write_text("{name: adam, rule: sgd}")
    assert "called adam" in cli("reproduce", "pipeline.optimizers=[adam,twin.yaml]", fails=True)


def test_variants_never_share_a_look():
    names = [f"Adam {i}" for i in range(8)]
    looks = [look(name, names) for name in [*names, "adam"]]
    assert len({each.color for each in looks}) == len({each.marker for each in looks}) == 9


def test_a_racer_that_does_not_suit_the_model_is_left_out(cleveland, quick):
    keys = quick | {"model": "sigmoid_net", "hidden": [2], "studies": 1}
    race = gradrace.compare(cleveland, optimizer=["newton", "adam"], **keys)
    assert set(race.runs.optimizer) == {"adam"}
    assert "Hessian" in race.manifest["left_out"]["newton"]
    assert "Left out: newton" in repr(race)
    with pytest.raises(ValueError, match="Hessian"):
        gradrace.compare(cleveland, optimizer="newton", **keys)


def test_an_added_racer_keeps_the_stored_terms(cleveland, monkeypatch, cli):
    def offer(studies):
        terms = replace(LADDER[-1].terms, studies=studies)
        rung = LADDER[-1]._replace(terms=terms, tuning_seconds=0.01)
        monkeypatch.setattr("gradrace.race.terms.LADDER", [rung])

    monkeypatch.setattr("gradrace.views.report.write_race", lambda *_: None)
    offer(studies=2)
    first = gradrace.compare(cleveland, optimizer="gd", out="race")
    chunks = {path: path.stat().st_mtime_ns for path in Path("race/.gradrace/chunks").iterdir()}
    offer(studies=1)
    cli("compare", "optimizer=gd,adam", "out=race")
    both = gradrace.read_results("race")
    assert both.manifest["terms"] == first.manifest["terms"]
    assert all(path.stat().st_mtime_ns == written for path, written in chunks.items())
    assert len(list(Path("race/.gradrace/chunks").iterdir())) <= 2 * len(chunks)
    cli(*shlex.split(both.manifest["command"])[1:], "out=again")
    assert gradrace.read_results("again").runs.equals(both.runs)
    said = cli("compare", "optimizer=gd", "studies=3", "out=race", fails=True)
    assert "different results" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("5", "lines of the form"),
        ("alpha: 1", "must name the optimizer that it changes"),
        ("- adam", "lines of the form"),
        ("rule: [adam", "line 1"),
        ("rule: adma", "Did you mean 'adam'"),
        ("rule: bad.yaml", "a built-in, a class or a .py file"),
        ("rule: gone.py", "no optimizer file"),
        ("{rule: adam, btea: 0.5}", "Did you mean 'beta'"),
        ("{rule: adam, beta: 2}", "beta must be"),
        ("{rule: adam, schedule: cosin}", "Did you mean 'cosine'"),
        ("{rule: adam, l2: 0.1}", "l2 cannot be set for bad alone"),
        ("{rule: adam, tune: {alpha: [3, 1]}}", "must be a pair"),
        ("{rule: adam, tune: alpha}", "must map each setting"),
        ("{rule: adam, name: ''}", "A name is one line"),
    ],
)
def test_a_bad_variant_is_named_with_its_fault(text, message, cleveland):
    Path("bad.yaml").write_text(text)
    with pytest.raises(ValueError, match=f"^bad.yaml: .*{message}"):
        gradrace.fit(cleveland, optimizer="bad.yaml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimizer=newton beta=0.9", "No racer has beta"),
        ("optimizer=gd optimizer.eps=1", "No racer has eps"),
        ("optimizer=gd tune.alhpa=[1,2]", "Did you mean 'alpha'"),
        ("optimizer=gd adam.alpha=1", "Unknown key 'adam.alpha'"),
        ("optimizer=gd,adam gd.eps=1", "Unknown setting of gd 'eps'"),
        ("batch_size=0", "batch_size must be"),
        ("alpha=0.1,1", "cannot be swept"),
        ("steps=5", "budget of work"),
    ],
)
def test_a_bad_pin_is_refused(cli, arguments, message):
    assert message in cli("compare", *arguments.split(), fails=True)
