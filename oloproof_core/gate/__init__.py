"""Policies, and the metrics and decisions that follow from a policy and stored evidence."""
