# The child at half the side for half the epochs, however quick it is.
when: always
net: child
