"""The dataset option `redact`."""
