"""The back end for uint8 on NVIDIA GPUs: two Triton launches for each slot of a plan.

The torch back end launches a kernel for each tensor operation, and the launches take longer than their work.
"""
