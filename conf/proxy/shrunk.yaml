# The child itself, at half the side for half the epochs.
when: always
stand_ins: [shrunk]
