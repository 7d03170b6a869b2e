name: wide
