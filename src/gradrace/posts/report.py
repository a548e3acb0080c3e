"""claims.md, and the pipeline's page: the posts first, then the race and the sweeps."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gradrace.files import write_text
from gradrace.posts.claims import Claim, Finding
from gradrace.results.store import Results
from gradrace.views import pages, report
from gradrace.views.figures.pictures import Pictures
from gradrace.views.tables import Table

TEMPLATES = Path(__file__).with_name("templates")


def write_claims(findings: Mapping[Claim, Finding], folder: Path) -> None:
    write_text(folder / "claims.md", pages.render(TEMPLATES / "claims.md", findings=findings))


def write_page(
    findings: Mapping[Claim, Finding], race: Results, drawn: Pictures, folder: Path
) -> None:
    rows = [(claim.published, each.found, each.verdict) for claim, each in findings.items()]
    table = Table("claims", {}, pd.DataFrame(rows, columns=["published", "found", "verdict"]))
    values = {"findings": findings, "claims": table, "race": race}
    report.write_page(folder / report.NAME, TEMPLATES / "pipeline.html", drawn, **values)
