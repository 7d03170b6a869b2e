_target_: augsearch.controllers.simple.RandomSearch
warm_start: false
