import numpy as np
import pytest
import torch
from running import settings_of
from safetensors import numpy as safetensors

from augsearch import InputError
from augsearch.config.objects import build
from augsearch.controllers.base import Controller
from augsearch.spaces.space import Space

LEARNERS = ["gru", "gru_reinforce", "gru_ppo", "lstm_ppo", "evolution", "bandit"]
every_controller = pytest.mark.parametrize("name", [*LEARNERS, "random"])


def make(name, *overrides, seed=0):
    settings = settings_of(*[f"controller={name}"] * bool(name), *overrides)
    space = build("space", {"_target_": settings.space._target_}, Space, settings.space, (3, 32, 32))
    entry = {"_target_": settings.controller._target_, **settings.controller.arguments}
    return build("controller", entry, Controller, space, settings.controller, seed)


def planted(choices):
    """From 0 to 1, where 1 needs Rotate (function 4) in all ten places at probability 0.5 or more."""
    operations = choices[:, -10:]
    return (
        (operations[..., 0] == 4) * np.minimum(operations[..., 1] / 5, 1) * np.minimum(operations[..., 2] / 3, 1)
    ).mean(1)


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
