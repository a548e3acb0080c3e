import tarfile
import zipfile

import pytest

pytestmark = pytest.mark.xdist_group("slow_b")


@pytest.fixture(scope="module")
def built(copy_checkout, shell, tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("build") / "project")
    (folder / "outputs/private.csv").write_text("mine")
    shell("python -m hatchling build", folder)
    return folder / "dist"


def test_the_archives_hold_only_the_package(built):
    with zipfile.ZipFile(*built.glob("*.whl")) as wheel:
        names = wheel.namelist()
    assert {name.split("/")[0] for name in names} == {"gradrace", "gradrace-0.2.0.dist-info"}
    assert not [name for name in names if name.endswith(".pyc")]
    with tarfile.open(*built.glob("*.tar.gz")) as sdist:
        top = {name.split("/")[1] for name in sdist.getnames()}
    notes = {"README.md", "CHANGELOG.md", "LICENSE", "PKG-INFO", ".gitignore"}
    assert top == {"src", "conf", "params.yaml", "pyproject.toml"} | notes


def test_the_wheel_reproduces_without_writing_to_itself(built, shell, tmp_path):
    with zipfile.ZipFile(*built.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path / "site")
    before = set((tmp_path / "site").rglob("*"))
    installed = {"PYTHONPATH": tmp_path / "site", "PYTHONDONTWRITEBYTECODE": 1}
    where = "python -c 'import gradrace.paths as paths; print(paths.CONF)'"
    assert str(tmp_path / "site") in shell(where, tmp_path, **installed)
    few = "studies=1 trials=2 seeds=2 tuning_seeds=1 pipeline.seeds=2 'pipeline.optimizers=[gd]'"
    shell(f"gradrace reproduce out=here {few}", tmp_path, **installed)
    assert (tmp_path / "here/figures/time_to_threshold.png").is_file()
    assert set((tmp_path / "site").rglob("*")) == before
