"""Tools for people who write or install plugins: scaffolds, the JSON Schema, health checks."""
