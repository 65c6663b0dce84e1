"""Redact personal details from logs, and group a run's failures by their causes."""
