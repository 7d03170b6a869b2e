# Your own net, or a LightningModule, which trains by its own hooks.
_target_: null # a class or function that builds it
args: {}
hooks: true # false trains a LightningModule's `forward` as a plain net
