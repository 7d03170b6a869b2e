"""The types and limits of the settings, as frozen dataclasses. Their defaults are in conf/.

A field with a default here is one that only some options of its group have.
"""
