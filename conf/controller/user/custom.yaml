# Your own subclass of Controller. Any other key goes to its constructor.
_target_: null
m: 16 # policies in a round
warm_start: true # begin at stock-like policies and mild settings
