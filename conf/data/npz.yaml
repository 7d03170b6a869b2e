reader:
  _target_: augsearch.data.readers.npz.read
path: null # a NumPy archive of images and labels
channels: null # first or last, where the shape does not tell
