"""Reading a verdict out of a model's reply. In any doubt, there is none."""

import re
from contextlib import suppress
from typing import Any

from oloproof_core.contracts.case import Value
from oloproof_core.contracts.provider import ModelReply
from oloproof_core.contracts.scale import Scale
from oloproof_core.errors import CaseError
from oloproof_core.inputs.records import JSON

_ENDINGS = {
    "length": "the judge's reply was cut off (finish reason length): raise `max_tokens`",
    "content_filter": "the judge's server withheld its reply (content_filter): use another `model`",
    "refusal": "the judge's reply was a refusal: reword the rubric, or use another `model`",
}
_LANDMARK = re.compile(r'\{\s*"|</?think(?:ing)?>')
_MOST_ATTEMPTS = 200  # Each failed parse may scan the whole reply.


def without_reasoning(text: str) -> str:
    """What a reasoning model says outside its <think> tags, of which either may be absent."""
    return re.split(r"<think(?:ing)?>", re.split(r"</think(?:ing)?>", text)[-1])[0].strip()


def read_verdict(reply: ModelReply, key: str, scale: Scale) -> tuple[Value, dict[str, Any]]:
    """The value under `key`, and the object that holds it. Raises CaseError with the cause."""
    if reply.finish_reason in _ENDINGS:
        raise CaseError(_ENDINGS[reply.finish_reason])
    if not reply.text.strip():
        raise CaseError("the judge's reply was empty: raise `max_tokens`, or use another `model`")
    objects, prose, after = _split(reply.text)
    verdicts = [found for found in objects if key in found]
    if re.search(rf"""["']{key}["']\s*:""", prose):
        raise CaseError("unreadable verdict: the reply holds a verdict that is not valid JSON")
    if not verdicts:
        raise CaseError(f'unreadable verdict: the reply has no JSON object with "{key}"')
    if re.search(r"\w", after) and not any("rationale" in found for found in verdicts):
        raise CaseError("unreadable verdict: the reply may only be quoting a verdict")
    try:
        values = {scale.check(_unquoted(found[key], scale)) for found in verdicts}
    except CaseError as error:
        raise CaseError(f"unreadable verdict: {error}") from None
    if len(values) > 1:
        raise CaseError("unreadable verdict: the reply holds verdicts that disagree")
    return values.pop(), verdicts[-1]


def _split(text: str) -> tuple[list[dict[str, Any]], str, str]:
    """The JSON objects outside any reasoning, all the text around them, and that after the last.

    It goes left to right, so a tag or a verdict quoted inside an object's string is only text.
    """
    objects: list[dict[str, Any]] = []
    prose: list[str] = []
    at, failures, thinking = 0, 0, False
    while match := _LANDMARK.search(text, at):
        prose.append(text[at : match.start()])
        at = match.end()
        if match[0].startswith("</"):
            objects, prose, thinking = [], [], False
        elif match[0].startswith("<"):
            thinking = True
        else:
            try:
                found, at = JSON.raw_decode(text, match.start())
                objects.append(found)
            except (ValueError, RecursionError):
                prose.append(match[0])
                if (failures := failures + 1) > _MOST_ATTEMPTS:
                    raise CaseError("unreadable verdict: the reply is not valid JSON") from None
    if thinking:
        raise CaseError("the judge's reply ended inside its reasoning: raise `max_tokens`")
    return objects, "".join([*prose, text[at:]]), text[at:]


def _unquoted(value: Any, scale: Scale) -> Any:
    """Models often quote a boolean or a number, or leave a category such as 3 unquoted."""
    if scale.categories:
        return str(value) if isinstance(value, int) else value
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return JSON.decode(value.strip().lower())
    return value
