"""Policies applied to pixels: a plan drawn on the host, and two back ends that carry it out."""
