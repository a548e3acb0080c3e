"""The Makefile's care of .venv. The Pythons are scripts that say what they were asked to do."""

import shutil

import pytest

PYTHON = """#!/bin/sh
case "$1 $2" in
  -c*) exit {unsupported} ;;
  "-m venv") rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python; cp "$0" .venv/bin/uv
             echo "a new environment" ;;
esac
"""


def python(path, supported):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PYTHON.format(unsupported=int(not supported)))
    path.chmod(0o755)


@pytest.fixture
def project(root, tmp_path):
    folder = tmp_path / "a project"
    (folder / ".git").mkdir(parents=True)
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(root / name, folder)
    python(tmp_path / "old", supported=False)
    python(tmp_path / "new", supported=True)
    return folder


@pytest.fixture
def rebuilds(shell):
    return lambda folder: "a new environment" in shell("make setup PYTHON=../new", folder, OS="")


def test_too_old_a_python_is_a_message_and_blocks_nothing(project, shell, rebuilds):
    said = shell("make setup PYTHON=../old", project, fails=True, OS="")
    assert "../old is not Python 3.11" in said
    assert not (project / ".venv").exists()
    assert rebuilds(project)
    assert not rebuilds(project)


def test_an_environment_whose_python_is_old_or_gone_is_made_again(project, rebuilds):
    python(project / ".venv/bin/python", supported=False)
    assert rebuilds(project)
    (project / ".venv/bin/python").unlink()
    assert rebuilds(project)


def test_a_copy_of_the_project_gets_an_environment_of_its_own(project, rebuilds):
    assert rebuilds(project)
    assert rebuilds(shutil.copytree(project, project.with_name("copy")))
    assert not rebuilds(project)
