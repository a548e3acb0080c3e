"""The stage that notes which files the model and each optimizer are made of, with their hashes.

dvc.yaml cannot know what a file imports. So this stage watches a whole folder, and the later stages
watch only the notes that bear on them.
"""

import ast
import json
import site
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import yaml

from gradrace.cli.arguments import Override
from gradrace.cli.config import Config
from gradrace.cli.stages.layout import Layout, place_of
from gradrace.errors import InputError
from gradrace.files import sha256, write_text
from gradrace.settings.field import FILES, is_class_name

BUILT_IN = Path("conf/optimizer")


def sources(config: Config, at: Layout) -> None:
    model, watched = str(config.composed.groups.model), Path(config.pipeline.own)
    _note(at.data / "sources/model.json", [Path(model)] if model.endswith(".py") else [], watched)
    for name in config.pipeline.optimizers:
        config.command.options(Override("optimizer", name))  # refuses an unknown name
        note = at.data / f"sources/optimizer/{place_of(name)}.json"
        _note(note, _files(name, Path()), watched)


def _note(note: Path, files: list[Path], watched: Path) -> None:
    for file in files:  # the list grows
        if not file.is_file():
            raise InputError(f"There is no file {str(file)!r}.")
        if not any(file.resolve().is_relative_to(top.resolve()) for top in (watched, BUILT_IN)):
            raise InputError(
                f"DVC would not notice an edit to {file}, which lies outside {watched}. Keep your "
                "files in one folder, and name that as pipeline.own in params.yaml."
            )
        try:
            used = set(_imported(file, files) if file.suffix == ".py" else _built_on(file))
        except (SyntaxError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"{file} cannot be read: {error}") from error
        files += sorted(used - set(files))
    write_text(note, json.dumps({file.as_posix(): sha256(file) for file in files}, indent=2))


def _files(name: str, folder: Path) -> list[Path]:
    if is_class_name(name):
        _require_installed(name)
        return []
    return [folder / name if name.endswith(FILES) else BUILT_IN / f"{name}.yaml"]


def _require_installed(class_name: str) -> None:
    """Nothing is imported. If there is no such module at all, training will say so."""
    if spec := find_spec(class_name.partition(".")[0]):
        place, *_ = spec.submodule_search_locations or [str(spec.origin)]
        if not place.startswith((*site.getsitepackages(), site.getusersitepackages())):
            raise InputError(
                f"DVC would not notice an edit to {class_name}, which is not installed. End its "
                "file with `mine = gradrace.torch_optimizer(YourClass)`, and give that file's path."
            )


def _built_on(variant: Path) -> Iterator[Path]:
    """The files that its `rule` and Hydra's `defaults` name."""
    if isinstance(config := yaml.safe_load(variant.read_bytes()), dict):
        for name in (config.get("rule"), *(config.get("defaults") or [])):
            yield from filter(Path.is_file, _files(str(name), variant.parent))


def _imported(script: Path, files: list[Path]) -> Iterator[Path]:
    """The modules and whole packages beside the user's file that any line of `script` imports."""
    folder = next(file.parent for file in files if file.suffix == ".py")
    for node in ast.walk(ast.parse(script.read_bytes(), script)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        for top in (name.partition(".")[0] for name in names):
            yield from (*folder.glob(f"{top}.py"), *folder.glob(f"{top}/**/*.py"))
