# Crosses and mutates the best policies so far.
_target_: augsearch.controllers.simple.Evolution
m: 16 # policies in a round
warm_start: true # begin at stock-like policies and mild settings
population: 12
