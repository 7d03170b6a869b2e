reader:
  _target_: augsearch.data.readers.public.read
  name: eurosat
path: null # a torchvision root that holds the set; null downloads it once
