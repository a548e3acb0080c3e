"""The optimizers that race unless others are named."""

import yaml

from gradrace.paths import CONF


def default_field() -> list[str]:
    return list(map(str, yaml.safe_load((CONF / "field.yaml").read_bytes())))
