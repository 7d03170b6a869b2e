# The task's default net, from scratch, on small images.
when: always
stand_ins: [small]
