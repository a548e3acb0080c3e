"""Where the configuration lives: in the package once installed, else at the top of the checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1]
CONF = ROOT / "conf"
PARAMS = ROOT / "params.yaml"
