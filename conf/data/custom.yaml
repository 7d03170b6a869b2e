_target_: null # builds a torch Dataset or a LightningDataModule
args: {}
val_args: {} # on top of args, to build a Dataset's other splits
test_args: {}
channels: null # first or last, where the shape does not tell
missing_labels: null # skip or keep labels such as NA and -1
ignore_index: null # the masks' value or colour that is not scored; `none` scores even a 255 beside indices
