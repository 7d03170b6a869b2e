# data._target_: a torch Dataset, built with data.args.
source: custom
