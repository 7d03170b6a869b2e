# One or more numbers for each image.
name: regression
