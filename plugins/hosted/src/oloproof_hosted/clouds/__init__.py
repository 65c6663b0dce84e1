"""A module for each cloud, with `connect(target)`. Each imports its SDK, which is an extra."""
