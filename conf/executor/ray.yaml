# Starts a cluster on this machine, or joins executor.address.
name: ray
