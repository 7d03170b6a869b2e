_target_: augsearch.controllers.simple.RandomSearch
m: 16 # policies in a round
warm_start: false
