# A linear head on the frozen features of a pretrained timm net.
when: always
stand_ins: [features]
