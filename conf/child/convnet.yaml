net: convnet
