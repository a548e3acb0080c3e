import pytest

from gradrace.datasets import load


@pytest.fixture
def read(tmp_path):
    """Load text or bytes as a file, with every row in training unless asked otherwise."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **{"test_size": 0} | options)

    return read
