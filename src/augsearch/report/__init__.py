"""A run's results for people: on the console, and as one HTML page."""
