# Thompson sampling of each choice by itself.
_target_: augsearch.controllers.simple.Bandit
