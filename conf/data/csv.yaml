reader:
  _target_: augsearch.data.readers.table.read
path: null # a table of images and labels, with optional split and group
images: null # the folder that its paths or ids are in, if that is not found
columns: # where their names do not tell; `none` leaves out a split or group
  path: null
  label: null
  split: null
  group: null
missing_labels: null # skip or keep labels such as NA and -1
channels: null # first or last, where a TIFF stack does not tell
alpha: null # transparency or channel, where the images do not tell
