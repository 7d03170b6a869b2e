"""Training the networks that score policies. Only `module` and `train` import Lightning."""
