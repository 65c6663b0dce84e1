"""The store as a local web app. Reach it through `oloproof view`."""
