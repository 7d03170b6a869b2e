# Children in the calling process, for debugging.
name: inline
