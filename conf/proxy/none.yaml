# Every trial trains the child in full.
when: never
