"""Trials in, results out. Executors never see a controller."""
