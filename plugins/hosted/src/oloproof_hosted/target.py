"""What each cloud's module is told about the model to connect to."""

import os
from dataclasses import dataclass, field

from oloproof import ConfigError
from oloproof.http import from_environment


@dataclass(frozen=True, kw_only=True)
class Target:
    """A model's name on its cloud, with the options of Hosted."""

    model: str
    region: str | None
    project: str | None
    profile: str | None
    base_url: str | None = field(repr=False)
    key: str | None = field(repr=False)
    """The value of the variable that `api_key_env` names."""
    timeout: float

    def required_key(self, *usual_variables: str) -> str:
        """The named key, or else the one in the first of the usual variables that is set."""
        if self.key:
            return self.key
        if self.base_url:
            raise ConfigError(
                f"{usual_variables[0]} is not sent to a `base_url` unasked. Set api_key_env to "
                "the name of the variable that holds this server's key."
            )
        for variable in usual_variables:
            if os.environ.get(variable, "").strip():
                return from_environment(variable)
        raise ConfigError(
            f"no key for {self.model}. Set {' or '.join(usual_variables)}, or name another "
            "variable with api_key_env."
        )
