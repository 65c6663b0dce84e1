"""The evaluator that holds an output to a JSON Schema."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import jsonschema
from pydantic import ConfigDict, Field
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT202012

from oloproof import CaseContext, ConfigError
from oloproof.plugin import is_slip, parse_json, search
from oloproof_core.builtin.checks.text import OutputCheck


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
        self._check_spelling(Resource.from_contents(self.definition, DRAFT202012))
        return self

    def _check_spelling(self, schema: Resource[Any]) -> None:
        """JSON Schema passes over a keyword that it does not know."""
        known = self._validator.VALIDATORS
        for key in schema.contents.keys() - known if isinstance(schema.contents, dict) else ():
            for keyword in known:
                if is_slip(str(key), keyword):
                    raise ConfigError(f'schema: "{key}" checks nothing. Did you mean "{keyword}"?')
        for inner in schema.subresources():
            self._check_spelling(inner)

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
