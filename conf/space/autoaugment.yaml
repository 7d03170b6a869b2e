# The paper's form: sub-policies over its 14 functions, and nothing else.
name: autoaugment
