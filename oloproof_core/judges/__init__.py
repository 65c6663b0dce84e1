"""The base of model judges: calling a model, and reading a verdict from its reply."""
