reader:
  _target_: augsearch.data.readers.npz.read
path: null # a NumPy archive of images and their labels, numbers or masks
channels: null # first or last, where the shape does not tell
columns: # its arrays, where their names do not tell; `none` leaves out a split or group
  label: null # one array, or a list
  mask: null
  split: null
  group: null
missing_labels: null # skip or keep labels such as NA and -1
ignore_index: null # the masks' value or colour that is not scored; `none` scores even a 255 beside indices
