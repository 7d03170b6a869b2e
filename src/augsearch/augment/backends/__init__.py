"""Three ways to carry out a plan, which agree to within rounding. `augment.batch` picks one."""
