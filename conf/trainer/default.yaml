accelerator: auto
precision: auto
