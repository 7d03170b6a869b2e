# Any other argument of Lightning's Trainer can be added: trainer.gradient_clip_val=0.5
accelerator: auto
precision: auto # bf16-mixed on GPUs that have it, except for your own nets; else 32-true
