# The whole pipeline: always-on flips and warps, the border, and sub-policies over 18 functions.
_target_: augsearch.spaces.wide.WideSpace
