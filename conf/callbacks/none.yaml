# Add one with +callbacks.NAME._target_=my.Callback. Each child gets a new instance.
{}
