# data.path: a table of path and label, with optional split and group.
source: csv
