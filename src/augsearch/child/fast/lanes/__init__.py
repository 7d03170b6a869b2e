"""Small sequential nets on CPU, with the images of a batch side by side in the lanes of a vector.

Torch's kernels vectorise over channels, of which a small net has too few. Here activations are float32
arrays (tiles, channels, positions + 1, LANES), so every layer does to a vector of images what it would do
to one number. The extra position stays zero, and stands for padding.
"""
