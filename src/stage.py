"""DVC's way into a stage. In the copy that `dvc exp run --temp` makes, it runs that copy."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent))
    from gradrace.cli.stages import main

    main()
