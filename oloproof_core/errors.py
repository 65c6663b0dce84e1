"""The exception tree, and the wording that error messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

# The exit codes that no rule gives.
BAD_INPUT = 2
UNFINISHED = 5


class OloproofError(Exception):
    """The base of every error that Oloproof raises.

    Example:
        try:
            run = load_run("latest")
        except OloproofError as error:
            print(error)
    """


class ConfigError(OloproofError, ValueError):
    """An argument or a file is wrong. The message says where, what and the next step.

    Example:
        raise ConfigError('"limit" is 0. Give a number of 1 or more.')
    """


class MissingPluginError(ConfigError, ImportError):
    """A name belongs to a plugin that is absent, disabled or broken."""


class StoreError(OloproofError):
    """The store cannot be read or written.

    Example:
        try:
            run = load_run("latest")
        except StoreError as error:
            print(error)
    """


class SystemContractError(OloproofError):
    """A system recorded an artifact that breaks its kind's rules. This stops the run.

    Example:
        with pytest.raises(SystemContractError):
            evaluate(system=records_a_bad_transcript, dataset=cases, evaluators=checks)
    """


class TransientError(OloproofError):
    """Raise this from a system or a provider to have the call tried again.

    Args:
        message: What went wrong.
        retry_after: Seconds to wait first. By default the wait grows with each try.

    Example:
        raise TransientError("the server is busy", retry_after=2)
    """

    def __init__(self, message: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class CaseError(OloproofError):
    """Raise this to make one case missing, with the message as its cause. The run goes on.

    Example:
        raise CaseError("the reply has no text")
    """


class FatalError(OloproofError):
    """Raise this when every other case would fail too. The run stops, and can be resumed.

    Example:
        raise FatalError("the server refused the key. Check ACME_API_KEY.")
    """


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that `name` most likely misspells."""
    folded = {option.casefold(): option for option in known}
    matches = get_close_matches(name[:200].casefold(), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "no such name": the likely spelling, or else the choices."""
    names = list(known)
    match = closest(name, names)
    if match:
        return f'Did you mean "{match}"?'
    return f"Choose from: {listing(names, 30)}." if names else "There are none."


def listing(names: Iterable[str], most: int = 5) -> str:
    """Names joined by commas, as in "a, b and 3 more"."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def count(number: int, noun: str) -> str:
    """A number with its noun, as in "1 case" and "1,200 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(error: BaseException) -> str:
    """An exception in words. Ours speak for themselves, and others need their type."""
    if isinstance(error, OloproofError) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
