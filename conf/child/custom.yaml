# child._target_: a class or function that builds the net, with child.args.
net: custom
lr: 0.003
