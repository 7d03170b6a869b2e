# The Dataset's own targets, for your LightningModule and search.monitor.
name: other
