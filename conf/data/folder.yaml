# data.path: class folders, with or without train, val and test around them.
source: folder
