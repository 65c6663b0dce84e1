"""Putting a streamed reply back together. Each vendor's kind of stream has a module."""
