"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl


@hookimpl
def oloproof_price_lists() -> Iterator[Extension]:
    yield Extension(
        "genai_prices", "oloproof_prices.price_list:GenaiPrices", "List prices of hosted models"
    )
