"""The `gradrace` command. It imports a command's module only once that command is chosen."""

import atexit
import contextlib
import gc
import importlib
import io
import os
import sys
from collections.abc import Iterator

from gradrace.cli.usage import usage
from gradrace.errors import InputError, unknown

COMMANDS = ("train", "compare", "report", "reproduce")


def main(arguments: list[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["help"]
    if command == "help" or {"-h", "--help"} & {command, *rest}:
        print(usage())
        return
    with plain_errors():
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        from gradrace.views import aside  # a stage must not depend on it

        aside.prepare("gradrace.views.report")
        importlib.import_module(f"gradrace.cli.{command}").main(rest)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Around a whole command. What the user can mend ends in one message, with no traceback."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would start only to be stopped
    # Imports make many objects that never die. Scanning them would take a third of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe's own encoding has no α
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
    except (InputError, OSError, MemoryError) as error:
        words = "".join(c if c.isprintable() else " " for c in str(error) or "Out of memory.")
        sys.exit(f"Error: {words}")
    except KeyboardInterrupt:
        print("\nInterrupted. To go on, run it again with the same out.", file=sys.stderr)
        sys.stdout.flush()
        os._exit(130)  # an ordinary exit would wait for a thread that is deep in one long update
