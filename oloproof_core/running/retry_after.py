"""Reading how long a server asks us to wait."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, or None if it does not say.

    Args:
        headers: The reply's. `retry-after-ms` comes first, then `retry-after` as seconds or a date.

    Example:
        raise TransientError("HTTP 429", retry_after(response.headers))
    """
    found = {name.lower(): value for name, value in headers.items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            seconds = float(found[name]) * unit
            if 0 <= seconds < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        moment = parsedate_to_datetime(found["retry-after"])
        return max(0.0, moment.timestamp() - time.time())
    return None
