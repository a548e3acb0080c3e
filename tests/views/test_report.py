import html
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gradrace
from gradrace.optimizers.catalog import resolve
from gradrace.views import latex, method

pytestmark = pytest.mark.xdist_group("views")

QUICK = ["budget=60", "studies=5", "trials=4", "tuning_seeds=1", "seeds=1"]


def words(path):
    """What a reader sees of a page."""
    page = re.sub(r"<(style|script)>.*?</\1>", "", path.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_the_page_opens_with_its_answer_and_ends_with_its_method(race, race_folder):
    page = words(race_folder / "report.html")
    opening, _ = page.split("Contents")
    assert race.verdict["work"] in opening
    assert "one work is" in opening
    assert page.endswith(f"To repeat the race: {race.manifest['command']}")
    assert "did not arrive" in page
    assert "reached" not in page  # the word for a first touch, which a race does not count
    for fact in ("5 optimizers", "237 training rows", "6 independent studies", "budget of 60"):
        assert fact in method.paragraph(race)
    assert "0.0024 above the optimum, 0.357599" in method.paragraph(race)


def test_a_network_in_few_studies_has_no_optimum_no_interval_and_no_winner(noisy, quick, tmp_path):
    keys = quick | {"studies": 2, "hidden": [3], "l2": 0.01, "out": tmp_path}
    gradrace.compare(*noisy(60, 3), optimizer=["adam", "lbfgs"], **keys)
    page = words(tmp_path / "report.html")
    for fact in ("best known loss", "hidden=[3]", "L2 penalty of 0.01", "no winner is named"):
        assert fact in page
    for falsehood in ("optimum", "95%", " wins"):
        assert falsehood not in page + (tmp_path / "ranking.tex").read_text("utf-8")


def test_a_racer_that_is_not_ranked_is_marked_everywhere(cleveland, quick, tmp_path):
    @gradrace.optimizer()
    def peek(f, w, alpha=1.0):
        return w - alpha * f.X.T @ (1 / (1 + np.exp(-f.X @ w)) - f.y) / len(f.y)

    gradrace.compare(cleveland, optimizer=[peek, "gd"], out=tmp_path, **quick)
    assert "is not counted: peek." in words(tmp_path / "report.html")
    assert r"-- & peek$^\dagger$" in (tmp_path / "ranking.tex").read_text("utf-8")
    assert set(pd.read_csv(tmp_path / "figures/race_profile.csv").optimizer) == {"gd"}


@pytest.mark.parametrize("chosen", [[], ["optimizer=adam"]])
def test_format_1_is_described_as_it_was_run(cli, format_1, tmp_path, chosen):
    cli("report", format_1, "out=new", *chosen)
    page = words(tmp_path / "new/report.html")
    assert "intervals leave out tuning" in page
    assert "5 seeds, with 95% bootstrap intervals" in page
    assert "22.9 [21.7, 22.9]" in page
    assert "studies" not in page
    assert ("In the whole race: On work, newton" in page) == bool(chosen)


def test_a_chosen_few_are_judged_as_if_they_had_raced_alone(cli, race_folder, cleveland, tmp_path):
    before = (race_folder / "report.html").read_bytes()
    cli("report", race_folder, "optimizer=adam,sgd", "out=few")
    keys = {"budget": 60, "studies": 6, "trials": 16, "tuning_seeds": 1, "seeds": 1}
    gradrace.compare(cleveland, optimizer=["sgd", "adam"], out="alone", **keys)
    for name in ("ranking.tex", "figures/race_work.pdf", "figures/race_gap_by_work.csv"):
        assert (tmp_path / "few" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()
    assert "2 of the race's 5 optimizers" in words(tmp_path / "few/report.html")
    assert "lbfgs," not in words(tmp_path / "few/report.html").split("To repeat")[0]

    cli("report", race_folder, "optimizer=newton", "out=few")
    assert not list(tmp_path.glob("few/figures/race_tuning_beta.*"))
    assert "outputs" in cli("report", race_folder, "optimizer=newton")
    assert (race_folder / "report.html").read_bytes() == before


def test_a_name_with_a_comma_is_offered_as_it_must_be_typed(cli, tmp_path):
    (tmp_path / "slow.yaml").write_text("name: Adam, slow\nrule: adam")
    cli("train", "optimizer=slow.yaml", "steps=20", "out=all")
    offered = cli("report", "all", "optimizer=other", fails=True).split("Choose from: ")[1]
    assert "Report: " in cli("report", "all", f"optimizer={offered.strip().removesuffix('.')}")


def test_a_chosen_few_of_a_sweep(cli, tmp_path):
    cli("train", "-m", "optimizer=gd,adam", "alpha=0.01,0.1", "steps=20", "out=all")
    cli("report", "all", "optimizer=adam", "out=few")
    whole, few = (pd.read_csv(f"{name}/figures/curves.csv") for name in ("all", "few"))
    pd.testing.assert_frame_equal(few, whole[whole.optimizer == "adam"].reset_index(drop=True))
    assert "of 2 runs reached" in words(tmp_path / "few/report.html")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimizer=adm", "Did you mean 'adam'"),
        ("optimizer=", "has no value"),
        ("alpha=1", "Unknown key"),
        ("out=mine", "holds other files"),
        ("optimizer=adam out=old", "holds results"),
        ("mine", "Name one result folder"),
    ],
)
def test_a_report_that_cannot_be_made_changes_nothing(cli, format_1, tmp_path, arguments, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    assert message in cli("report", "old", *arguments.split(), fails=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_users_own_ranking_tex_is_kept(cli, format_1):
    (format_1 / "ranking.tex").write_text("mine")
    assert "ranking.tex exists" in cli("report", format_1, fails=True)
    assert (format_1 / "ranking.tex").read_text("utf-8") == "mine"


def test_files_of_one_name_get_two_labels_and_link_back(cli, noisy, tmp_path):
    for seed, year in enumerate(("2023", "2024")):
        (tmp_path / year).mkdir()
        X, y = noisy(80, 3, seed)
        table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
        table.to_csv(tmp_path / year / "data.csv", index=False)
    cli("compare", "2023/data.csv", "2024/data.csv", "optimizer=newton", "out=both", *QUICK)
    labels = gradrace.read_results("both").tables["rankings"].data.unique()
    assert list(labels) == ["2023/data.csv", "2024/data.csv"]
    assert "Contents 2023/data.csv 2024/data.csv" in words(tmp_path / "both/report.html")
    cli("report", "both/2_data")
    for part in ("1_data", "2_data"):
        assert 'href="../report.html"' in (tmp_path / "both" / part / "report.html").read_text(
            "utf-8"
        )


@pytest.fixture
def awkward_tex(cleveland, quick):
    racer = replace(resolve("newton"), name="a_b&c")
    race = gradrace.compare(replace(cleveland, name=r"50% #1 \input{x}$^~"), None, racer, **quick)
    return latex.ranking(race)


def test_the_latex_table_has_intervals_and_escapes_names(race, awkward_tex):
    first = race.ranking.iloc[0]
    cell = f"{first.work:.3g} [{first.work_low:.3g}, {first.work_high:.3g}]"
    assert f"\\midrule\n1 & {first.optimizer} & {cell} & " in latex.ranking(race)
    assert r"a\_b\&c &" in awkward_tex
    assert r"50\% \#1 \textbackslash{}input\{x\}\$\textasciicircum{}" in awkward_tex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_table_compiles_within_a_column(race, awkward_tex, tmp_path):
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        f"{start}\n{latex.ranking(race)}{awkward_tex}\\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
