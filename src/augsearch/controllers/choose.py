"""The controller that the settings ask for."""

from augsearch.controllers.base import Controller
from augsearch.controllers.recurrent import Recurrent
from augsearch.controllers.rehearsing import Rehearsing
from augsearch.controllers.simple import Bandit, Evolution, RandomSearch

CONTROLLERS: dict[str, type[Controller]] = {
    "surrogate": Rehearsing,
    "reinforce": Recurrent,
    "ppo": Recurrent,
    "random": RandomSearch,
    "evolution": Evolution,
    "bandit": Bandit,
}
