"""What is to be learned about each image: one class for each kind of targets."""
