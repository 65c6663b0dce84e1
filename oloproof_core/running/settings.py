"""How a run is carried out: the same options in Python and in oloproof.yaml."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from oloproof_core.contracts.options import OneOrMany, Options
from oloproof_core.limits import MAX_CONCURRENCY, MAX_REPEATS

Slots = Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)]


class Concurrency(Options):
    system: Slots = 8
    judge: Slots = 8


class Price(Options):
    """What a model charges, in US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None
    """By default, the same as `input`."""
    cache_write: NonNegativeFloat | None = None
    """Without it, a call that writes to the cache has a missing cost: writing can cost more."""


class Settings(Options):
    concurrency: Concurrency | Slots = 8
    """Cases at once: one number for both stages, or {system: 8, judge: 4}."""
    timeout: PositiveFloat | None = None
    """Seconds that the system may take over a case, and an evaluator or judge over a call."""
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] = 1
    """How often each case is run."""
    retries: NonNegativeInt = 3
    """How often a case is tried again after its system raises TransientError."""
    executor: Any = None
    """Where the system runs, such as "dask". By default, in this process."""
    judge_defaults: dict[str, Any] = Field(default_factory=dict)
    """The provider, model and settings of every judge that does not give its own."""
    cache: bool = True
    """Whether a judge's earlier reply to the very same request is used again."""
    max_judge_calls: PositiveInt | None = None
    """Stop, ready to resume, after this many calls to judges."""
    max_judge_tokens: PositiveInt | None = None
    """Stop, ready to resume, once judges have used this many tokens."""
    early_stop: bool = False
    """Shuffle the cases, and stop as soon as the gate is decided."""
    seed: int = 0
    """Shuffles the cases for `early_stop`."""
    slices: OneOrMany[str] = ()
    """Metadata keys by which metrics are also shown."""
    tags: dict[str, str] = Field(default_factory=dict)
    """Keys and values to find the run by. The git commit and branch are added."""
    prices: dict[str, Price] = Field(default_factory=dict)
    """By model: {input: 2, output: 8, cached_input: 0.5}, in US dollars for a million tokens."""

    @property
    def slots(self) -> Concurrency:
        given = self.concurrency
        return Concurrency(system=given, judge=given) if isinstance(given, int) else given


def settings_from(options: Mapping[str, Any]) -> Settings:
    """None stands for an option's default, so that no signature needs a mutable one."""
    return Settings(**{key: value for key, value in options.items() if value is not None})
