# Downloaded once by torchvision, or read from the torchvision root at data.path.
source: fashion_mnist
