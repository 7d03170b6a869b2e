# What the data shows. Where it leaves doubt, the run stops and says which task to name.
name: auto
