# Your own subclass of Controller. Any other key goes to its constructor.
_target_: null
