"""gradrace's own engine under Hydra's stock sweeper, a job for each run."""

from pathlib import Path

import hydra
import numpy as np
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

import gradrace

KEYS = {"alpha": 0.01, "beta": 0.9, "batch_size": 16, "steps": 1000, "seed": 0}
DATA = gradrace.load("cleveland")
ConfigStore.instance().store("app", KEYS | {"out": "???", "hydra": {"sweep": {"dir": "${out}"}}})


@hydra.main(config_name="app", version_base="1.3")
def main(config: DictConfig) -> None:
    run = gradrace.fit(DATA, **{key: config[key] for key in KEYS})
    np.savetxt(Path(HydraConfig.get().runtime.output_dir, "losses.csv"), run.losses)


if __name__ == "__main__":
    main()
