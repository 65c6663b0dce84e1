"""What a personal detail is, and finding email addresses, card numbers and IBANs."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from stdnum import iban, luhn

# Chinese, Japanese, Korean and Thai put no space between a word and what stands beside it.
UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER_OR_DIGIT = rf"[^\W_{UNSPACED}]"


@dataclass(frozen=True)
class Detail:
    """A personal detail at a place in a text.

    Attributes:
        label: Its kind, as its placeholder names it.
        value: What it is, however it is spelt: a card's digits without their spaces.
        sure: False if it could as well be something else, such as an order's number.
    """

    start: int
    end: int
    label: str
    value: str
    sure: bool = True


Finder = Callable[[str, str], Iterable[Detail]]
"""Takes a text and the key that it lies under, and gives the details in the text."""

_AT = re.compile(rf"[@\uff20]|%40(?={LETTER_OR_DIGIT})")
_LONGEST_MAILBOX = 256
_MAILBOX = re.compile(rf"(?:{LETTER_OR_DIGIT}|[_.+%'\u0300-\u036f-])+")
_DOMAIN = re.compile(
    rf"(?:(?:{LETTER_OR_DIGIT}|-){{1,63}}+\.){{1,8}}"
    rf"(?:xn--[a-z0-9-]+|[^\W\d_{UNSPACED}]{{2,63}})"
)


def find_emails(text: str, key: str) -> Iterator[Detail]:
    """Email addresses, also inside a URL. It works outwards from each @, to take linear time."""
    for at in _AT.finditer(text):
        domain = _DOMAIN.match(text, at.end())
        if domain is None:
            continue
        before = text[max(0, at.start() - _LONGEST_MAILBOX) : at.start()]
        backwards = _MAILBOX.match(before[::-1])
        if backwards is None:
            continue
        mailbox = backwards[0][::-1]
        # In a logged repr, a line break before the address is written as \n.
        if before.endswith(f"\\{mailbox}") and mailbox[0] in "nrt":
            mailbox = mailbox[1:]
        mailbox = mailbox.lstrip("_.'-") or mailbox
        address = f"{mailbox}@{domain[0]}".casefold()
        yield Detail(at.start() - len(mailbox), domain.end(), "EMAIL", address)


_GAP = r"[ \u00a0\u202f.\u2010-\u2013-]"
_CARD_START = re.compile(rf"(?<!{LETTER_OR_DIGIT})(?<!\d[.,])(?=[2-6]\d{{3}})")
_CARD_FORMS = [
    re.compile(rf"{form}(?!{LETTER_OR_DIGIT})")
    for form in (
        r"\d{13,19}",
        rf"\d{{4}}({_GAP})\d{{4}}\1\d{{4}}\1\d{{4}}",
        rf"\d{{4}}({_GAP})\d{{4}}\1\d{{4}}\1\d{{4}}\1\d{{3}}",
        rf"\d{{4}}({_GAP})\d{{4}}\1\d{{4}}\1\d{{3}}",
        rf"\d{{4}}({_GAP})\d{{6}}\1\d{{4,5}}",
    )
]
# Of the numbers that start with 2, which dates also do, only 22 to 27 are given to cards.
_ISSUER = re.compile(r"2[2-7]|[3-6]")
_CARD_WORD = re.compile(r"card|visa|amex", re.IGNORECASE)
_REFERENCE_WORD = re.compile(
    r"(?<![a-z])(?:order|invoice|tracking|ticket|booking|reservation|confirmation|ref|reference)"
    r"(?:[\W_]{0,3}(?:id|no|nr|number|code|is|was))*[\W_]{0,4}$",
    re.IGNORECASE,
)


def words_before(text: str, start: int, key: str) -> str:
    """What introduces a place in a text: the words before it or, at its start, the text's key."""
    return text[max(0, start - 40) : start] or f"{key} "


def names_a_reference(words: str) -> bool:
    """Whether these words introduce the number of an order, a booking or the like."""
    return _REFERENCE_WORD.search(words) is not None


def find_cards(text: str, key: str) -> Iterator[Detail]:
    """Numbers that have a card's form and checksum, or its form and the word "card" before them."""
    for start in _CARD_START.finditer(text):
        for form in _CARD_FORMS:
            found = form.match(text, start.start())
            if found is None or not _ISSUER.match(found[0]):
                continue
            digits = re.sub(r"\D", "", found[0])
            words = words_before(text, found.start(), key)
            # A mistyped card fails its checksum, and still gives away nearly all of the true one.
            is_mistyped = len(digits) in (15, 16) and _CARD_WORD.search(words) is not None
            if luhn.is_valid(digits) or is_mistyped:
                is_sure = not names_a_reference(words)
                yield Detail(found.start(), found.end(), "CARD", digits, is_sure)


_IBAN_START = re.compile(
    rf"(?<!{LETTER_OR_DIGIT})(?=([A-Za-z]{{2}}[0-9]{{2}}(?:[ \u00a0-]?[A-Za-z0-9]){{11,30}}))"
)
_IBAN_GROUP = re.compile(r"[A-Za-z0-9]+")


def find_ibans(text: str, key: str) -> Iterator[Detail]:
    """IBANs that have their country's form and the right checksum."""
    for found in _IBAN_START.finditer(text):
        compact = ""
        # Words may follow it, so each group in turn is tried as its last.
        for group in _IBAN_GROUP.finditer(found[1]):
            compact += group[0].upper()
            if len(compact) >= 15 and iban.is_valid(compact, check_country=False):
                yield Detail(found.start(), found.start() + group.end(), "IBAN", compact)
                break
