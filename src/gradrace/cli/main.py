"""The `gradrace` command. It imports a command's module only once that command is chosen."""

import atexit
import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterator

from gradrace.errors import InputError, unknown

COMMANDS = ("train", "compare", "report", "reproduce")
USAGE = """\
Which optimizer gets there first, and can you trust that?

  gradrace train [key=value ...]           One run
  gradrace train -m [key=a,b ...]          A sweep, in Hydra's syntax
  gradrace compare [FILE ...] [key=value]  The fair race, on Cleveland or on your files
  gradrace report DIR                      The report again, from stored results
  gradrace reproduce [out=DIR]             The whole pipeline: figures, claims and report

Data      data=cleveland|blobs|xor|FILE  label  positive  drop  missing=drop|impute  test_size
          gaps=-9|none  sheet  encoding
Training  optimizer  alpha  beta  batch_size  steps  seed  init=normal|zeros  l2  threshold  stop
          sampling=shuffle|random|ordered  schedule=constant|inverse_sqrt|cosine  score_every
          optimizer.eps and the like  hidden=[5,5]  sweep=alpha|beta|batch_size|noise
Race      optimizer=a,b,...  budget  studies  trials  tuning_seeds  seeds
Where     out=DIR  cluster=local|tcp://HOST:PORT

Optimizers: gd sgd nesterov newton newton_ls lbfgs adam adamw amsgrad rmsprop adagrad, or FILE.py
With train, --cfg job prints the settings and runs nothing. docs/commands.md explains each key.

  gradrace train optimizer=adam alpha=0.1
  gradrace train -m alpha=0.01,0.1 batch_size=4,16 'seed=range(32)'
  gradrace compare patients.csv label=outcome"""


def main(arguments: list[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["help"]
    if command == "help" or {"-h", "--help"} & {command, *rest}:
        print(USAGE)
        return
    with plain_errors():
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        importlib.import_module(f"gradrace.cli.{command}").main(rest)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Around a whole command. What the user can mend ends in one message, with no traceback."""
    # Imports make many objects that never die. Scanning them would take a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    except (InputError, OSError, MemoryError) as error:
        words = "".join(c if c.isprintable() else " " for c in str(error) or "Out of memory.")
        sys.exit(f"Error: {words}")
    except KeyboardInterrupt:
        print("\nInterrupted. To go on, run it again with the same out.", file=sys.stderr)
        sys.stdout.flush()
        os._exit(130)  # an ordinary exit would wait for a thread that is deep in one long update
