"""From the user's files, arrays or Dataset to seeded splits of uint8 images."""
