"""Policies applied to pixels: a plan drawn on the host, and the back ends that carry it out."""
