reader:
  _target_: augsearch.data.readers.folder.read
path: null # class folders, with or without train, val and test around them
layout: null # classes or splits: what the folders directly in `path` are, where their names do not tell
subfolders: groups # or pooled: what the folders within a class are
channels: null # first or last, where a TIFF stack does not tell
alpha: null # transparency or channel, where the images do not tell
