"""What a child is asked to learn, and how its answers are scored."""
