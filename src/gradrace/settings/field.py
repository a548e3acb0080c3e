"""The names that the key `optimizer` takes. A race's field is the optimizers that run in it."""

import yaml

from gradrace.paths import CONF

YAML = (".yaml", ".yml")
FILES = (".py", *YAML)  # how the name of a user's own rule or variant ends


def is_class_name(name: str) -> bool:
    """As torch.optim.NAdam is."""
    return "." in name and all(map(str.isidentifier, name.split("."))) and not name.endswith(FILES)


def is_own(name: str) -> bool:
    """Whether it names an optimizer outside the config folders."""
    return name.endswith(FILES) or is_class_name(name)


def built_in() -> list[str]:
    return sorted(path.stem for path in (CONF / "optimizer").glob("*.yaml"))


def default_field() -> list[str]:
    return list(map(str, yaml.safe_load((CONF / "field.yaml").read_bytes())))
