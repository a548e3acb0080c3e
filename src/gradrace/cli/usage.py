"""What `gradrace --help` prints. The keys come from their records."""

from collections.abc import Iterator

from gradrace.paths import CONF
from gradrace.settings.checks import Choice
from gradrace.settings.keys import RECORDS, Groups, Pipeline
from gradrace.settings.record import Record

COMMANDS = """\
Which optimizer gets there first, and can you trust that?

  gradrace train [key=value ...]           One run
  gradrace train -m [key=a,b ...]          A sweep, in Hydra's syntax
  gradrace compare [FILE ...] [key=value]  The fair race, on Cleveland or on your files
  gradrace report DIR [optimizer=a,b]      Figures and report again, with no training
  gradrace reproduce [out=DIR]             The whole pipeline: figures, claims and report

  --cfg job [--resolve]                    Print the settings, and run nothing
  --config-dir DIR  --config-name NAME     Use your own config folder, and a config in it"""
EXAMPLES = """\
An optimizer or a model may have further keys, such as optimizer.eps=1e-6 and hidden=[5,5].
docs/commands.md explains each key.

  gradrace train optimizer=adam alpha=0.1
  gradrace train -m alpha=0.01,0.1 batch_size=4,16 'seed=range(32)'
  gradrace compare patients.csv label=outcome"""


def usage() -> str:
    sections = ["\n".join(_section(record)) for record in RECORDS]
    return "\n\n".join([COMMANDS, *sections, "\n".join(_section(Pipeline, "pipeline.")), EXAMPLES])


def _section(record: type[Record], prefix: str = "") -> Iterator[str]:
    yield str(record.__doc__)
    for name, key in record.declared().items():
        if name not in vars(record):  # it is inherited, and listed above
            continue
        default = getattr(record, name)
        typed = f"[{','.join(default)}]" if isinstance(default, tuple) else str(default).lower()
        setting = prefix + name + ("" if default is None else f"={typed}")
        choices = f": {', '.join(key.check.choices)}" if isinstance(key.check, Choice) else ""
        yield f"  {setting:<17}  {key.help}{choices}"
        if record is Groups:
            yield " " * 21 + " ".join(sorted(path.stem for path in (CONF / name).glob("*.yaml")))
