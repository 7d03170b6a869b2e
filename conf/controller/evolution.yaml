# Crosses and mutates the best policies so far.
_target_: augsearch.controllers.simple.Evolution
population: 12
