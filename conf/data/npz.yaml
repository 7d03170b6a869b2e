reader:
  _target_: augsearch.data.readers.npz.read
path: null # a NumPy archive of images and labels
channels: null # first or last, where the shape does not tell
columns: # its arrays, where their names do not tell; `none` leaves out a split or group
  label: null
  split: null
  group: null
missing_labels: null # skip or keep labels such as NA and -1
