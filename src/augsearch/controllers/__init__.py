"""Controllers propose choices in a space and learn from their rewards. They never see an image."""
