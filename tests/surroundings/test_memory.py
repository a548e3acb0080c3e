import sys

import pytest

from gradrace import memory
from gradrace.errors import InputError, require_memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these limits")


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 10**9}),
        ("0::/job/step", {"job/memory.max": 10**9, "job/step/memory.max": "max"}),
        ("3:cpu:/\n2:memory:/job", {"memory/job/memory.limit_in_bytes": 10**9}),
        ("2:memory:/docker/as/the/host/sees/it", {"memory/memory.limit_in_bytes": 10**9}),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, membership, limits):
    for name, content in (limits | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_cgroups", memory._cgroups.__wrapped__)
    require_memory(0.4e9, "This", "")
    with pytest.raises(InputError, match=r"container's or job's memory \(0.5 GB\)"):
        require_memory(0.6e9, "This", "")


@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_a_sweep_is_refused_before_ulimit_would_end_it(shell, tmp_path, flag):
    command = (
        f"ulimit {flag} 3000000; gradrace train -m 'seed=range(1000)' steps=100000 score_every=1"
    )
    said = shell(command, tmp_path, fails=True, OPENBLAS_NUM_THREADS=1, NUMBA_NUM_THREADS=2)
    assert f"ulimit {flag}" in said
