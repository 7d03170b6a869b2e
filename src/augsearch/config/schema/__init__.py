"""Typed schemas of the configuration, with defaults and limits. Plain dataclasses that load at once."""
