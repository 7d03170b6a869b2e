# Thompson sampling of each choice by itself.
_target_: augsearch.controllers.simple.Bandit
m: 16 # policies in a round
warm_start: true # begin at stock-like policies and mild settings
