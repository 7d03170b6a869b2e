# A GRU that rehearses against a Gaussian process of all trials so far.
method: surrogate
passes: 2
entropy_weight: 0.1
