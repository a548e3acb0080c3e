"""A model that has no rows yet: a built-in one with its settings, or the user's own."""

from abc import ABC, abstractmethod

from gradrace.core.problem import Problem
from gradrace.datasets import Dataset
from gradrace.errors import InputError


class Model(ABC):
    name: str
    takes_data: bool

    @property
    @abstractmethod
    def source(self) -> dict[str, object]:
        """Where it is, as a config file would say."""

    @abstractmethod
    def on(self, data: Dataset) -> tuple[Problem, Dataset]:
        """The problem, and the data as it takes it: as classes or numbers, and perhaps dense."""

    @abstractmethod
    def code(self, problem: Problem) -> str:
        """A hash that changes whenever the model would act differently, but for its settings."""

    def settings(self, problem: Problem) -> dict[str, object]:
        """In their checked form."""
        return {}

    def refusal_of(self, what: str) -> InputError:
        return InputError(f"The model {self.name} takes no data. Leave out {what}.")
