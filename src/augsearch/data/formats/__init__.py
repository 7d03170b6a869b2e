"""One class for each family of image formats. Making one reads the file's header alone."""
