# 5,000 digits that come with the package. The other 2,000 are for validation.
reader:
  _target_: augsearch.data.readers.public.read_sample
train_size: 1000
test_size: 2000
