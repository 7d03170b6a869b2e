reader:
  _target_: augsearch.data.readers.public.read
  name: fashion_mnist
path: null # a torchvision root that holds the set; null downloads it once
