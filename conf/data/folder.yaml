reader:
  _target_: augsearch.data.readers.folder.read
path: null # class folders, or images and masks, with or without train, val and test around them
layout: null # classes or splits: what the folders directly in `path` are, where their names do not tell
subfolders: groups # or pooled: what the folders within a class are
masks: null # the folder or the pattern of the masks, where their names do not tell
ignore_index: null # the masks' value or colour that is not scored; `none` scores even a 255 beside indices
missing_labels: null # skip leaves out images that have no mask
channels: null # first or last, where a TIFF stack does not tell
alpha: null # transparency or channel, where the images do not tell
