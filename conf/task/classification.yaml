# One class for each image.
name: classification
