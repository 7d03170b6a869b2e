reader:
  _target_: augsearch.data.readers.table.read
path: null # a table of images and labels, with optional split and group
