method: evolution
population: 12
