"""The back end for uint8 on the CPU: numba kernels."""
