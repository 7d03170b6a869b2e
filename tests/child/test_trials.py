import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from workloads import workload

from augsearch import Policy, PolicyViews
from augsearch.child import folds, trials
from augsearch.child.batches import Normalize
from augsearch.child.nets import convnet
from augsearch.child.train import ChildTrainer
from augsearch.child.work import Trial
from augsearch.data.dataset import Split
from augsearch.data.order import places
from augsearch.policy.extras import Mix, View

VIEWS = ((View(right=0.04), View(down=-0.04)), (View(mirror=True),))


def with_few_to_validate(work, count):
    return dataclasses.replace(work, val=work.val.rows(np.arange(len(work.val)) % (len(work.val) // count) == 0))


def test_a_cheap_trial_keeps_its_epochs_and_every_class():
    work = workload(train_size=1000, epochs=20)
    cheap = trials.cheaper(work, 0.3)
    assert trials.pixels(cheap) / trials.pixels(work) == pytest.approx(0.3, abs=0.03)
    assert (cheap.child.epochs, cheap.val) == (20, work.val)
    assert np.bincount(cheap.train.labels).tolist() == [30] * 10
    assert set(cheap.train.ids) < set(work.train.ids)


def test_short_trainings_and_a_cost_of_one_are_left_whole():
    for work, cost in [(workload(train_size=1000, epochs=6), 0.1), (workload(train_size=1000, epochs=20), 1)]:
        assert trials.cheaper(work, cost) == work
    small = trials.cheaper(workload(epochs=200), 0.3)
    assert (len(small.train), small.child.epochs) == (128, 60)
    assert trials.cheaper(workload(epochs=60), 0.01).steps == 100


def test_large_images_shrink_before_any_are_left_out():
    work = workload(train_size=256, epochs=30)
    train, val = (dataclasses.replace(s, images=s.images.repeat(3, 2).repeat(3, 3)) for s in (work.train, work.val))
    cheap = trials.cheaper(dataclasses.replace(work, train=train, val=val), 0.3)
    assert (cheap.train.images.shape, cheap.child.epochs) == ((256, 1, 42, 42), 30)
    (result,) = ChildTrainer(cheap).train([Trial(0, 0, Policy())])
    assert result.val_accuracy > 0.7


def test_folds_validate_on_every_image_once_and_never_on_what_they_train_on():
    work = folds.with_folds(with_few_to_validate(workload(train_size=300), 100))
    each = [work.in_fold(fold) for fold in range(work.folds)]
    assert [(len(own.train), len(own.val)) for own in each] == [(300, 100)] * 4
    assert sorted(id for own in each for id in own.val.ids) == sorted(work.train.ids + work.val.ids)
    assert not any(set(own.train.ids) & set(own.val.ids) for own in each)
    rewards = [
        ChildTrainer(work).train([Trial(0, 0, Policy(), fold=2)]),
        ChildTrainer(each[2]).train([Trial(0, 0, Policy())]),
    ]
    assert rewards[0][0].reward == rewards[1][0].reward


def test_where_folds_rotate_trials_validate_on_the_images_that_they_leave_out():
    work = folds.with_folds(with_few_to_validate(workload(train_size=600, epochs=20), 100))
    cheap = trials.cheaper(work, 0.3)
    assert (len(cheap.train), len(cheap.val), cheap.folds) == (200, 500, 1)
    assert not set(cheap.train.ids) & set(cheap.val.ids)


def test_one_large_group_rules_folds_out():
    work = with_few_to_validate(workload(train_size=300), 100)
    units = np.minimum(np.arange(300), 50)
    train = Split(work.train.images, work.train.labels, work.train.ids, places=places(work.train.labels, units, 0))
    assert folds.with_folds(dataclasses.replace(work, train=train)).folds == 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=60), st.integers(0, 9))
def test_related_images_share_a_place_and_each_class_starts_at_zero(images, seed):
    strata, members = np.array(images).T
    units = 100 * strata + members
    found = places(strata, units, seed)
    assert all(len(set(found[units == unit])) == 1 for unit in units)
    assert all(found[strata == stratum].min() == 0 for stratum in strata)
    assert found.max() < 1


@pytest.mark.parametrize("mix", [None, Mix("mixup", 0.4), Mix("cutmix", 1, 0.5)])
def test_both_paths_and_packs_mix_and_view_alike(mix):
    pack = [Trial(id, id, Policy(mix=mix), views=VIEWS) for id in range(2)]
    fast, plain = (ChildTrainer(workload(net="mlp", compiled=own)).train(pack) for own in (True, False))
    (alone,) = ChildTrainer(workload(net="mlp")).train([dataclasses.replace(pack[1], policy=Policy(), views=())])
    for ours, theirs in zip(fast, plain, strict=True):
        assert ours.reward == pytest.approx(theirs.reward, abs=0.005)
        assert [own["reward"] for own in ours.viewed] == pytest.approx([v["reward"] for v in theirs.viewed], abs=0.005)
    assert (alone.reward == pytest.approx(fast[1].reward, abs=1e-4)) == (mix is None)


def test_a_childs_views_are_those_of_policy_views():
    work = workload(test=True)
    (result,) = ChildTrainer(work).train([Trial(0, 0, Policy(), views=VIEWS)])
    net = convnet((1, 28, 28), 10).eval()
    net.load_state_dict({name: torch.tensor(value) for name, value in result.weights.items()})
    images = Normalize(work.child, False)(torch.tensor(work.test.images))
    for views, fields in zip(VIEWS, result.viewed, strict=True):
        outputs = torch.stack([net(view) for view in PolicyViews(Policy(views=views))(images)]).mean(0)
        assert (outputs.argmax(1).numpy() == fields["predictions"]).mean() > 0.99
    assert (result.viewed[1]["predictions"] != result.predictions).any()
