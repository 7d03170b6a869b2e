# A class for each pixel. The default child is then unet.
name: segmentation
