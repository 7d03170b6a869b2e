reader:
  _target_: augsearch.data.readers.table.read
path: null # a table of images and their labels, numbers or masks, with optional split and group
images: null # the folder that its paths or ids are in, if that is not found
masks: null # the same for a column of masks
columns: # where their names do not tell; `none` leaves out a split or group
  path: null
  label: null # one column, or a list
  mask: null
  split: null
  group: null
missing_labels: null # skip or keep labels such as NA and -1
ignore_index: null # the masks' value or colour that is not scored; `none` scores even a 255 beside indices
channels: null # first or last, where a TIFF stack does not tell
alpha: null # transparency or channel, where the images do not tell
