reader:
  _target_: augsearch.data.readers.folder.read
path: null # class folders, with or without train, val and test around them
