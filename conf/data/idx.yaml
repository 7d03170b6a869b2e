# data.path: a folder of IDX files, gzipped or not.
source: idx
