# Children in the calling process, for debugging.
_target_: augsearch.executors.inline.InlineExecutor
workers: 1
