reader:
  _target_: augsearch.data.readers.idx.read
path: null # a folder of IDX files, gzipped or not
channels: null # first or last, where the shape does not tell
missing_labels: null # skip or keep labels such as NA and -1
