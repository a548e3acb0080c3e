"""Refusing settings whose edits DVC would not notice."""

import re
from pathlib import Path

import yaml

from gradrace.cli.composing import leaves
from gradrace.errors import InputError
from gradrace.paths import CONF, PARAMS, ROOT

FROM_ELSEWHERE = re.compile(r"\$\{(?!\.\w)[^}]*\}")  # ${.alpha} stays beside its own key
OR_REPRODUCE = "or use gradrace reproduce"


def require_tracked() -> None:
    """DVC compares only the keys and files that dvc.yaml names, and only as they are written."""
    _refuse_interpolations()
    _refuse_other_keys()


def _refuse_interpolations() -> None:
    for path in (PARAMS, *sorted(CONF.rglob("*.yaml"))):
        if found := FROM_ELSEWHERE.search(str(_read(path))):
            raise InputError(
                f"DVC would not notice a change behind {found[0]} in {path.relative_to(ROOT)}. "
                f"Write the value there, {OR_REPRODUCE}."
            )


def _refuse_other_keys() -> None:
    named = set(leaves(_read(ROOT / "dvc.yaml")))
    for key in _keys(PARAMS):
        if key not in named and key != "pipeline":
            raise InputError(
                f"DVC would not notice an edit to {key} in params.yaml. Move it to its file in "
                f"conf/, add it to the params of the stages in dvc.yaml, {OR_REPRODUCE}."
            )


def _keys(path: Path) -> list[str]:
    content = _read(path)
    return list(content) if isinstance(content, dict) else []


def _read(path: Path) -> object:
    try:
        return yaml.load(path.read_bytes(), yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path.relative_to(ROOT)} cannot be read: {error}") from error
