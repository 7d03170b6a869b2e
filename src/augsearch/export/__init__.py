"""A policy as something that runs without augsearch. Targets translate primitives, never functions."""
