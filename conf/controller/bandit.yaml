method: bandit
