# The paper's form: sub-policies over its 14 functions, and nothing else.
_target_: augsearch.spaces.space.Space
