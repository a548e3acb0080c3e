"""The command line and the pipeline's stages. Hydra goes no further than this package."""
