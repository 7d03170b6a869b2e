# data.path: a NumPy archive of images and labels.
source: npz
