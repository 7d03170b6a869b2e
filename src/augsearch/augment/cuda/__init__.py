"""The back end for uint8 on NVIDIA GPUs: two Triton launches for each slot of a plan.

The torch back end needs some 200 launches for a batch, which take far longer than their work.
"""
