"""One reader for each kind of source. Each lists images and labels, and decodes nothing yet."""
