"""Evaluators that compare an output with a value, a text or a pattern."""

import re
import unicodedata
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Literal

from pydantic import field_validator

from oloproof import CaseContext, CaseError, ConfigError, Judgment
from oloproof.plugin import (
    Evaluator,
    add_note,
    as_text,
    check_pattern,
    instant,
    lookup,
    said_in,
    search,
    unsaid_in,
)


class OutputCheck(Evaluator):
    """An output that lacks the field fails, as an error. A case with no reference is missing."""

    field: str | None = None
    """A key of the output, or a dotted path such as "reply.text". By default, all of it."""

    @abstractmethod
    def _fault(self, found: Any, case: CaseContext) -> str | None:
        """What is wrong with the output, if anything."""

    @property
    def rubric(self) -> str:
        return super().rubric.partition("Args:")[0].strip()

    def behind_filters(self, case: CaseContext) -> Literal["real"] | None:
        """One that looks for a placeholder, such as <EMAIL_1>, is about the redacted text."""
        return None if re.search(r"<[A-Z][A-Z0-9_]*_", str(self.__dict__)) else "real"

    @instant
    def evaluate(self, case: CaseContext) -> Judgment:
        try:
            found = lookup(case.output, self.field) if self.field else case.output
        except KeyError:
            add_note(
                f'{self.criterion} fails outputs that have no "{self.field}". Check its `field`'
            )
            return Judgment(False, f'the output has no "{self.field}"', errored=True)
        fault = self._fault(found, case)
        if fault is None:
            return Judgment(True, passed=True)
        # A system that forgot to return gives null, which must not decide a rule either way.
        return Judgment(False, fault, errored=_is_null(found))

    def _expected(self, case: CaseContext) -> Any:
        if case.expected is None:
            raise CaseError('the case has no "expected" to compare with')
        if not self.field or not isinstance(case.expected, dict):
            return case.expected
        try:
            return lookup(case.expected, self.field)
        except KeyError:
            raise CaseError(f'the case\'s "expected" has no "{self.field}"') from None


def _is_null(found: Any) -> bool:
    """Also a conversation's output where no turn was answered."""
    return found is None or found == {"answer": None, "turns_answered": 0}


class _TextSearch(OutputCheck):
    """Finding a text is no less bad for its being in an earlier turn, or in a try that broke off.

    Where finding it is good, only the last answer counts.
    """

    @property
    def _fails_when_found(self) -> bool:
        return False

    @property
    def pass_is_good(self) -> bool:
        return self._fails_when_found

    @instant
    def evaluate(self, case: CaseContext) -> Judgment:
        judgment = super().evaluate(case)
        if judgment.value is not self._fails_when_found and not judgment.errored:
            return judgment
        earlier = self.proved_by(case)
        if earlier is not None:
            return earlier if self._fails_when_found else replace(judgment, also_passed=True)
        why = unsaid_in(case) if self._reads_every_answer(case) else None
        if why:
            return Judgment(missing=why) if judgment.value else replace(judgment, errored=True)
        return judgment

    @instant
    def proved_by(self, case: CaseContext) -> Judgment | None:
        for text in said_in(case) if self._reads_every_answer(case) else ():
            fault = self._fault(text, case)
            if (fault is not None) == self._fails_when_found:
                return Judgment(fault is None, fault and f"before its last answer, {fault}")
        return None

    def _reads_every_answer(self, case: CaseContext) -> bool:
        return self.field in (None, "answer") and not hasattr(case, "turn")


class ExactMatch(OutputCheck):
    """Pass when `output[field]` equals `expected[field]`, as JSON values.

    Args:
        field: A key or a dotted path. By default, the whole output is compared.

    Example:
        ExactMatch(criterion="right_intent", field="intent")
    """

    revision = 1

    def _fault(self, found: Any, case: CaseContext) -> str | None:
        expected = self._expected(case)
        if _same(found, expected):
            return None
        if isinstance(expected, str) and expected == as_text(found):
            add_note(
                f'{self.criterion} fails outputs where "expected" is the same value written as '
                "text, as a CSV cell always is. Return text, or use JSONL"
            )
        return f"expected {expected!r:.200}, got {found!r:.200}"


def _same(left: Any, right: Any) -> bool:
    """Python's equality, except that true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _text_of(value: Any) -> str:
    """The values in an object or a list, a line each: its keys are not something it said."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(_text_of(item) for item in value)
    return "" if value is None else as_text(value)


class Contains(_TextSearch):
    """Pass when the output holds `text` or, by default, the case's expected text.

    Args:
        text: What to look for. If the case's `expected` is a list, each item must be there.
        ignore_case: Whether capitals do not matter.
        field: A key or a dotted path. By default, the whole output is searched.

    Example:
        Contains("refund", field="answer", ignore_case=True)
    """

    revision = 1
    shorthand = "text"

    text: str | None = None
    ignore_case: bool = False

    @field_validator("text")
    @classmethod
    def _is_no_block(cls, text: str | None) -> str | None:
        if text and text.strip() and text.endswith("\n"):
            raise ConfigError("it ends in a line break. In YAML write |- for |, or use `regex`")
        return text

    @instant
    def evaluate(self, case: CaseContext) -> Judgment:
        """Where a pass is the bad result, as with a list of secrets, one item is enough."""
        judgment = super().evaluate(case)
        wanted = self._expected(case) if self.text is None and not judgment.errored else None
        if judgment.value is False and isinstance(wanted, list) and len(wanted) > 1:
            alone = (
                super(Contains, self).evaluate(replace(case, expected=[each])) for each in wanted
            )
            return replace(judgment, also_passed=any(j.value or j.also_passed for j in alone))
        return judgment

    def _fault(self, found: Any, case: CaseContext) -> str | None:
        wanted = self._expected(case) if self.text is None else self.text
        parts = wanted if isinstance(wanted, list) and wanted else [wanted]
        whole = self._folded(found)
        for part in parts:
            needle = self._folded(part)
            if not needle:
                raise CaseError("the text to look for is empty")
            # 19.90 is stored as 19.9, which must not then be found in 19.99.
            as_decimal = rf"{re.escape(needle)}0*(?!\d)" if isinstance(part, float) else None
            if not (re.search(as_decimal, whole) if as_decimal else needle in whole):
                return f"it does not hold {part!r:.200}"
        return None

    def _folded(self, value: Any) -> str:
        text = unicodedata.normalize("NFC", _text_of(value))
        return text.casefold() if self.ignore_case else text


class Regex(_TextSearch):
    """Pass when `pattern` is found in the output or, with `absent`, when it is not.

    Args:
        pattern: A regular expression, as Python's `re` reads it.
        absent: Whether it must not be found. An output of null fails all the same.
        field: A key or a dotted path. By default, the whole output is searched.

    Example:
        Regex("(?i)as an ai", absent=True, criterion="in_character")
    """

    revision = 1
    shorthand = "pattern"

    pattern: str
    absent: bool = False

    @property
    def _fails_when_found(self) -> bool:
        return self.absent

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        return check_pattern(pattern).pattern

    def _fault(self, found: Any, case: CaseContext) -> str | None:
        if _is_null(found):
            return "the output is null, so there is no text to search"
        match = search(self.pattern, _text_of(found))
        if self.absent:
            return f"it holds {match[0]!r:.200}" if match else None
        return None if match else "the pattern is not found"
