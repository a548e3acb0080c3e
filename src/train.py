"""`python -m src.train …` is `gradrace train …`, on this checkout's code and settings."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent))
    from gradrace.cli.main import main

    main(["train", *sys.argv[1:]])
