"""The run folder: its journals, its lock and its TensorBoard events. Only the parent process writes it."""
