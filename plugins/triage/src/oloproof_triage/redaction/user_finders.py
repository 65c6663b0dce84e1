"""Finding the details that a user describes, by a pattern, a key or a function."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any

import regex
from pydantic import AfterValidator, field_validator

from oloproof import ConfigError
from oloproof.plugin import Function, OneOrMany, Options, check_pattern
from oloproof_triage.redaction.details import LETTER_OR_DIGIT, Detail
from oloproof_triage.redaction.json_texts import Place

PATTERN_SECONDS = 2
_HUGE_COUNT = re.compile(r"(?<!\\)\{\d*,?\d{5}")  # The library would write out each repeat.
_OF_A_WORD = re.compile(LETTER_OR_DIGIT)
_WHAT_TO_RETURN = (
    'should return or yield what it found in the text, as in ["Mia"] or [("CITY", "Oslo")]'
)


def _as_label(label: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", label):
        raise ConfigError('a label is one word of letters, digits and "_", such as ACCOUNT')
    return label.upper()


Label = Annotated[str, AfterValidator(_as_label)]


class ByPattern(Options):
    """Finds whatever a regular expression matches."""

    pattern: re.Pattern[str]
    label: Label = "PATTERN"

    @field_validator("pattern", mode="before")
    @classmethod
    def _is_fit(cls, pattern: Any) -> Any:
        if _HUGE_COUNT.search(str(getattr(pattern, "pattern", pattern))):
            raise ConfigError("a count in braces can be at most 9999. For any number, write +")
        return check_pattern(pattern) if isinstance(pattern, str) else pattern

    @cached_property
    def _timed(self) -> "regex.Pattern[str]":
        """The same pattern in the library `regex`, which can give up where `re` cannot."""
        names = [str(flag.name) for flag in re.RegexFlag(self.pattern.flags)]
        return regex.compile(self.pattern.pattern, sum(getattr(regex, name) for name in names))

    def fits(self, text: str) -> bool:
        """Whether the whole of a text matches."""
        with suppress(TimeoutError):
            return self._timed.fullmatch(text, timeout=PATTERN_SECONDS) is not None
        return False

    def __call__(self, text: str, place: Place) -> Iterator[Detail]:
        try:
            spans = [found.span() for found in self._timed.finditer(text, timeout=PATTERN_SECONDS)]
        except TimeoutError:
            raise ConfigError(
                f"redact: the pattern {self.pattern.pattern:.60} took over {PATTERN_SECONDS} s on "
                "one text. Write it without a repeat inside a repeat, such as (a+)+."
            ) from None
        for start, end in spans:
            if start < end:
                yield Detail(start, end, self.label, text[start:end])


class ByKeys(Options):
    """Finds all the texts and numbers that lie under some keys, at any depth of a case."""

    keys: OneOrMany[str]
    label: Label = "FIELD"

    def __call__(self, text: str, place: Place) -> Iterator[Detail]:
        value = text.strip()
        named = {key.casefold() for key in self.keys}
        if value and not place.is_a_key and not named.isdisjoint(map(str.casefold, place.keys)):
            start = text.index(value)
            yield Detail(start, start + len(value), self.label, value.casefold())


class ByFunction(Options):
    """Finds the texts that a function picks out, each of which may come with its own label."""

    function: Function
    label: Label = "NAME"

    def __call__(self, text: str, place: Place) -> Iterator[Detail]:
        for label, value in dict.fromkeys(map(self._labelled, self._call(text))):
            if not value:
                continue
            for start in _places_of(value, text):
                yield Detail(start, start + len(value), label, value.casefold())

    def _call(self, text: str) -> list[Any]:
        try:
            found = self.function(text)
            if isinstance(found, Iterable) and not isinstance(found, str | bytes | dict):
                return list(found)
        except Exception as error:  # Its message may quote the text, so only its kind is told.
            raise self._error(f"raised {type(error).__name__}. Try it on this row") from None
        raise self._error(_WHAT_TO_RETURN)

    def _labelled(self, item: Any) -> tuple[str, str]:
        match item:
            case str(value):
                return self.label, value.strip()
            case (str(label), str(value)):
                return _as_label(label), value.strip()
        raise self._error(_WHAT_TO_RETURN)

    def _error(self, problem: str) -> ConfigError:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return ConfigError(f"redact: the function {name} {problem}.")


def _places_of(value: str, text: str) -> list[int]:
    """Where a value starts: as a word of its own or, if it never is one, inside others."""
    places = []
    as_a_word = []
    start = text.find(value)
    while start >= 0:
        places.append(start)
        end = start + len(value)
        neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
        if not _OF_A_WORD.search(neighbours):
            as_a_word.append(start)
        start = text.find(value, start + 1)
    return as_a_word or places
