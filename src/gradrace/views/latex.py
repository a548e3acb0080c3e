"""A race's ranking as a booktabs table."""

from gradrace.results.store import Results
from gradrace.units import significant
from gradrace.views import method, tables, text

NAME = "ranking.tex"
SIGNATURE = "% Written by gradrace."
ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"∞": r"$\infty$", "–": "--", "†": r"$^\dagger$"}
)


def ranking(race: Results) -> str:
    tuned, default = tables.tuned_and_default(race)
    columns = {
        "#": tables.numbers(tuned["rank"], "{:.0f}".format),
        "Optimizer": tables.words(tuned.optimizer + tuned.counted.map({True: "", False: "†"})),
        "Work, tuned": tables.with_interval(tuned, "work", significant),
        "Work, untuned": tables.with_interval(default, "work", significant),
    }
    rows = [_row([cell.shown for cell in row]) for row in zip(*columns.values(), strict=True)]
    caption = (
        f"Work, in full gradients, to stay below a {text.loss_name(race)} of "
        f"{race.manifest['settings']['threshold']:.6g} on {race.manifest['data']['name']}. "
        f"{method.intervals(race)}"
    )
    if not tuned.counted.all():
        caption += " † Not ranked, since some of its arithmetic is not counted."
    lines = [
        rf"{SIGNATURE} It needs \usepackage{{booktabs}}.",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{escape(caption)}}}",
        r"\smallskip",
        r"\begin{tabular}{@{}rlrr@{}}",
        r"\toprule",
        _row(list(columns)),
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escape(words: str) -> str:
    return text.printable(words).translate(ESCAPES)


def _row(cells: list[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
