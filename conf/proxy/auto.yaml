# A stand-in for a child that takes long to train, and none for a quick one.
when: dear
