"""Finding phone numbers, and telling them from dates, prices and order numbers."""

import re
import sys
from collections.abc import Iterator

import phonenumbers
from phonenumbers import Leniency, PhoneNumber, PhoneNumberFormat, PhoneNumberMatcher
from pydantic import field_validator

from oloproof import ConfigError
from oloproof.plugin import OneOrMany, Options
from oloproof_triage.redaction.details import (
    LETTER_OR_DIGIT,
    Detail,
    names_a_reference,
    words_before,
)

# The library is slow, so it is shown only the runs of seven digits or more.
_RUN_OF_DIGITS = re.compile(r"[(+\uff0b]{0,2}\d(?:[ \u00a0\u202f()./+\u2010-\u2015-]{0,3}\d){6,}")
_DATE_OR_ADDRESS = re.compile(
    r"(?<![\d+])(?<!\d[-/.])(?:"
    r"(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d"
    r"|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)?\d\d"
    r"|\d{1,3}(?:\.\d{1,3}){3}"
    r")(?![-/.]?\d)"
)
_DECIMAL = re.compile(r"\d+\.\d+|\+[\d ]+\.\d\d?")
_CURRENCIES = ("$", "€", "£", "¥")
_AS_IN_A_CODE = re.compile(r"[\d./-]+")
_OF_A_WORD = re.compile(LETTER_OR_DIGIT)
_EXTENSION = re.compile(r"(?:x|ext)\.? ?\d", re.IGNORECASE)
_PHONE_WORD = re.compile(
    r"(?:phone|mobile|whatsapp|msisdn|my number"
    r"|(?<![a-z])(?:tel|cell|fax|sms|call|dial|(?:text|reach|ring|contact) me)(?![a-z]))\D*$",
    re.IGNORECASE,
)


class Phones(Options):
    """Finds international numbers, and the national ones of some countries."""

    phone: OneOrMany[str] = ("US",)
    """The countries whose national numbers are found, as in [GB, DE]."""

    @field_validator("phone")
    @classmethod
    def _known_countries(cls, countries: tuple[str, ...]) -> tuple[str, ...]:
        codes = tuple(country.strip().upper() for country in countries)
        if not codes or not phonenumbers.SUPPORTED_REGIONS.issuperset(codes):
            raise ConfigError("give countries by their two-letter ISO codes, as in [GB, DE]")
        return codes

    def __call__(self, text: str, key: str) -> Iterator[Detail]:
        for run in _RUN_OF_DIGITS.finditer(text):
            digits = _DATE_OR_ADDRESS.sub(lambda date: ";" * len(date[0]), run[0])
            for country in self.phone:
                # By default the matcher gives up, in silence, after some thousands of misses.
                for found in PhoneNumberMatcher(digits, country, Leniency.POSSIBLE, sys.maxsize):
                    start = run.start() + found.start
                    end = run.start() + found.end
                    detail = _as_detail(found.number, text, start, end, key)
                    if detail is not None:
                        yield detail


def _as_detail(number: PhoneNumber, text: str, start: int, end: int, key: str) -> Detail | None:
    """The detail that a number of a phone's length is, going by its form and its neighbours."""
    written = text[start:end]
    is_international = written.lstrip("(").startswith(("+", "\uff0b"))
    if _DECIMAL.fullmatch(written) or text.endswith(_CURRENCIES, 0, start):
        return None
    if _AS_IN_A_CODE.fullmatch(written) and _touches_a_word(text, start, end):
        return None

    words = words_before(text, start, key)
    is_valid = phonenumbers.is_valid_number(number)
    if is_international:
        is_sure = is_valid or len(re.findall(r"\d", written)) >= 10
    elif names_a_reference(words):
        is_sure = False
    elif _PHONE_WORD.search(words):
        is_sure = True
    elif written.isdigit() or re.search(r"\w-$", words):
        is_sure = False
    else:
        is_sure = _is_written_as_usual(number, written)
    if not is_sure and not is_valid:
        return None
    value = phonenumbers.format_number(number, PhoneNumberFormat.E164)
    return Detail(start, end, "PHONE", value, is_sure)


def _touches_a_word(text: str, start: int, end: int) -> bool:
    if start > 0 and _OF_A_WORD.match(text, start - 1):
        return True
    return _OF_A_WORD.match(text, end) is not None and not _EXTENSION.match(text, end)


def _is_written_as_usual(number: PhoneNumber, written: str) -> bool:
    """Whether it is written as its country's numbers are, as even a mistyped one is."""
    usual = re.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    groups = re.findall(r"\d+", phonenumbers.normalize_digits_only(written, keep_non_digits=True))
    if not phonenumbers.is_valid_number(number):
        return len(groups) > 2 and groups == usual
    if not "".join(groups).endswith("".join(usual)):  # It lacks its country's leading 0.
        return False
    # People group digits as they like, but 416727-0-1356 is more likely the id of something.
    if _AS_IN_A_CODE.fullmatch(written) and not written.startswith("0"):
        return groups[-1] == usual[-1] and min(map(len, groups[1:]), default=0) > 1
    return True
