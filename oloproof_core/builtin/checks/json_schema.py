"""The evaluator that holds an output to a JSON Schema."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import jsonschema
from pydantic import ConfigDict, Field
from referencing import Registry

from oloproof import CaseContext, ConfigError
from oloproof.plugin import is_slip, parse_json, search
from oloproof_core.builtin.checks.text import OutputCheck

# Keywords under which schemas stand by the user's own names, and those that hold no schema.
_BY_NAME = (
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
)
_DATA = ("const", "enum", "dependentRequired")


class JsonSchema(OutputCheck):
    """Pass when the output fits `schema`. A `$ref` is never fetched from the network.

    Args:
        schema: A JSON Schema.
        parse: Whether the output is text that has to be read as JSON first.
        field: A key or a dotted path. By default, the whole output is checked.

    Example:
        JsonSchema({"type": "object", "required": ["intent"]})
    """

    model_config = ConfigDict(populate_by_name=True)

    revision = 1
    shorthand = "schema"
    definition: dict[str, Any] = Field(alias="schema")
    parse: bool = False
    """Whether the output is text that has to be read as JSON first."""

    @cached_property
    def _validator(self) -> Any:
        kind = jsonschema.validators.validator_for(self.definition)
        kind = jsonschema.validators.extend(kind, {"pattern": _pattern})  # type: ignore[no-untyped-call]
        return kind(self.definition, registry=Registry())

    def prepare(self, judge_defaults: Mapping[str, Any]) -> Self:
        if not isinstance(self.definition.get("$schema", ""), str):
            raise ConfigError('schema: "$schema" must be the URI of a dialect.')
        try:
            self._validator.check_schema(self.definition)
        except jsonschema.SchemaError as error:
            raise ConfigError(f"schema, at {error.json_path}: {error.message}.") from None
        self._check_spelling(self.definition)
        return self

    def _check_spelling(self, schema: Any) -> None:
        """JSON Schema passes over a keyword that it does not know."""
        known = self._validator.VALIDATORS
        for each in schema if isinstance(schema, list) else [schema]:
            for key, value in each.items() if isinstance(each, dict) else ():
                meant = [word for word in known if len(word) > 3 and is_slip(str(key), word)]
                if meant and key not in known:
                    raise ConfigError(f'schema: "{key}" checks nothing. Did you mean "{meant[0]}"?')
                if key in _BY_NAME and isinstance(value, dict):
                    self._check_spelling(list(value.values()))
                elif key in known and key not in _DATA:
                    self._check_spelling(value)

    def _fault(self, found: Any, case: CaseContext) -> str | None:
        if self.parse and isinstance(found, str):
            try:
                found = parse_json(found)
            except (ValueError, RecursionError) as error:
                return f"it is not JSON: {error}"
        worst = jsonschema.exceptions.best_match(self._validator.iter_errors(found))
        return f"at {worst.json_path}: {worst.message:.300}" if worst else None


def _pattern(validator: Any, pattern: str, text: Any, schema: Any) -> Iterator[Any]:
    """The keyword "pattern", under the run's timeout."""
    if isinstance(text, str) and not search(pattern, text):
        yield jsonschema.ValidationError(f"{text!r} does not match {pattern!r}")
