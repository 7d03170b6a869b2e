"""The CPU back end: numba kernels on uint8 arrays."""
