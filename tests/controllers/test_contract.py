import numpy as np
import pytest
import torch
from running import settings_of
from safetensors import numpy as safetensors

from augsearch import InputError
from augsearch.config.objects import build
from augsearch.controllers.base import Controller
from augsearch.spaces.space import Slot, Space

LEARNERS = ["gru", "gru_reinforce", "gru_ppo", "lstm_ppo", "evolution", "bandit"]
every_controller = pytest.mark.parametrize("name", [*LEARNERS, "random"])


def make(name, *overrides, seed=0, space=None):
    settings = settings_of(*[f"controller={name}"] * bool(name), *overrides)
    space = space or build("space", {"_target_": settings.space._target_}, Space, settings.space, (3, 32, 32))
    entry = {"_target_": settings.controller._target_, **settings.controller.arguments}
    return build("controller", entry, Controller, space, settings.controller, seed)


def planted(choices):
    """From 0 to 1, where 1 needs Rotate (function 4) in all ten places at probability 0.5 or more."""
    operations = choices[:, -10:]
    return (
        (operations[..., 0] == 4) * np.minimum(operations[..., 1] / 5, 1) * np.minimum(operations[..., 2] / 3, 1)
    ).mean(1)


class Cued(Space):
    """Three pairs of a cue and an answer, each one of four."""

    def __init__(self):
        self.settings = settings_of().space
        self.slots = [Slot(name, (4, 1, 1)) for name in ("cue", "answer") * 3]
        self.sizes = np.array([slot.sizes for slot in self.slots])

    def features(self, choices):
        return (choices[:, 1::2, 0] == (choices[:, ::2, 0] + 1) % 4).astype(float)


def play(controller, trials, noise=0.02):
    generator, asked = np.random.default_rng(controller.told), []
    for _ in range(trials // controller.settings.m):
        asked.append(controller.ask(controller.settings.m))
        controller.tell(asked[-1], planted(asked[-1]) + noise * generator.standard_normal(len(asked[-1])))
    return np.concatenate(asked)


@every_controller
@pytest.mark.parametrize("space", ["space=autoaugment", "space.continuous=true"])
def test_asks_are_valid_seeded_and_leave_the_global_generators_alone(name, space):
    state = torch.get_rng_state()
    controller = make(name, space)
    asked = play(controller, 32)
    assert torch.equal(state, torch.get_rng_state())
    assert ((asked >= 0) & (asked <= controller.space.sizes - 1)).all()
    assert len({controller.space.policy(choices) for choices in asked}) > 24
    assert np.array_equal(asked, play(make(name, space), 32))
    assert not np.array_equal(asked, play(make(name, space, seed=1), 32))
    assert [len(controller.ask(count)) for count in (1, 5)] == [1, 5]


@every_controller
def test_a_restored_controller_goes_on_identically(name):
    original, restored = make(name), make(name)
    play(original, 32)
    restored.load_state_dict(safetensors.load(safetensors.save(original.state_dict())))
    original.preferences()  # looking changes nothing
    assert np.array_equal(play(original, 32), play(restored, 32))


@every_controller
def test_failed_tied_and_single_trials_do_no_harm(name):
    controller = make(name)
    for rewards in ([np.nan] * 4, [0.5] * 8, [0.4], [np.nan, 0.5, 0.7], [0.0] * 4):
        controller.tell(controller.ask(len(rewards)), np.array(rewards))
    shares, entropy = controller.preferences()
    assert np.isfinite([*shares.values(), entropy, controller.baseline]).all()
    assert controller.told == 20


@pytest.mark.parametrize("name", LEARNERS)
def test_a_planted_optimum_is_found_where_random_search_finds_nothing(name):
    blind = planted(play(make("random", "space=autoaugment"), 192)).max()
    found = planted(play(make(name, "space=autoaugment"), 192)).max()
    assert blind < 0.45
    assert found > (0.85 if "gru" in name or "lstm" in name else blind)


def right_answers(name, frozen):
    """The share that its net gets right. Cues stay random, so only the memory of one can tell its answer."""
    controller = make(name, "controller.lr=0.01", space=Cued())
    network, generator = controller.network, np.random.default_rng(0)
    for weights in (network.heads, network.biases):
        weights.register_hook(lambda gradient: gradient.index_fill(0, network.kinds[:1], 0))
    if frozen:
        for weights in network.rnn.parameters():
            weights.requires_grad_(False)
        network.embeddings.requires_grad_(False)
    for _ in range(ROUNDS[name]):
        choices = controller.ask(16)
        controller.tell(choices, controller.space.features(choices).mean(1) + 0.02 * generator.standard_normal(16))
    sampled = controller.sample(400, generator)
    assert np.bincount(sampled[:, ::2, 0].ravel()).min() > 240
    return controller.space.features(sampled).mean()


ROUNDS = {"gru": 4, "gru_reinforce": 40, "gru_ppo": 20, "lstm_ppo": 30}


@pytest.mark.parametrize("name", ROUNDS)
def test_an_optimum_that_needs_the_recurrence_is_found_unless_that_is_frozen(name):
    found, frozen = right_answers(name, frozen=False), right_answers(name, frozen=True)
    assert found > 0.8 > 0.5 > frozen


def test_the_reference_update_is_reinforce_with_a_moving_baseline():
    controller = make(None, "+experiment=mnist_lenet")
    choices, rewards = controller.ask(8), np.linspace(0.8, 0.94, 8)
    log_probabilities = controller.network(torch.tensor(choices).long())[0].sum((1, 2))
    (gradient,) = torch.autograd.grad(
        (torch.tensor(rewards - 0.88) * log_probabilities).sum(), controller.network.heads
    )
    controller.tell(choices, rewards)
    assert torch.allclose(controller.network.heads, 0.01 * gradient, atol=1e-9)
    assert controller.baseline == pytest.approx(0.7 * 0.88 + 0.3 * 0.87)


def test_a_low_alpha_does_not_cap_preferences_and_choices_feed_back():
    controller = make("gru_reinforce", "space=autoaugment", "controller.alpha=0.2")
    play(controller, 320)
    assert controller.preferences()[0]["Rotate"] > 0.5
    controller = make("gru_reinforce", "space=autoaugment")
    torch.nn.init.normal_(controller.network.heads)
    choices = torch.zeros(2, 10, 3, dtype=torch.long)
    choices[1, 0, 0] = 4
    later = controller.network(choices)[0][:, 1]
    assert not torch.allclose(later[0], later[1])


def test_memory_of_past_trials_is_bounded_and_keeps_the_best():
    controller = make("evolution", "space=autoaugment")
    best = planted(play(controller, 640, noise=0)).max()
    assert (len(controller.rewards), controller.rewards.max()) == (controller.memory, best)


OTHER_VALUES = {"cell": "lstm", "hidden": 8, "layers": 1, "alpha": 0.3, "optimizer": "sgd", "lr": 0.05}
OTHER_VALUES |= {"entropy_weight": 3, "baseline": 0.9, "baseline_decay": 0.1, "normalize": "false"}
OTHER_VALUES |= {"passes": 3, "clip": 0.001, "rehearsals": 1, "population": 2}


@pytest.mark.parametrize("name", ["gru", "gru_reinforce", "gru_ppo", "evolution", "bandit", "random"])
def test_every_key_acts_or_is_refused(name):
    usual = play(make(name), 48)
    for key, value in OTHER_VALUES.items():
        if key in settings_of(f"controller={name}").controller.arguments:
            assert not np.array_equal(play(make(name, f"controller.{key}={value}"), 48), usual), key
        else:
            with pytest.raises(InputError, match=f"controller.{key} cannot act"):
                make(name, f"+controller.{key}={value}")
