"""The fast path: built-in nets in packs, with CUDA graphs or numba kernels. It does what the plain path does."""
