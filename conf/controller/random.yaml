method: random
warm_start: false
