"""From masks as they are stored to the classes that they mean."""
