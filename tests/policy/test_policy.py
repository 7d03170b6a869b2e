import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import policies

from augsearch import InputError, Policy, Step, register_op
from augsearch.policy.ops import OPS


@given(policy=policies())
def test_a_saved_policy_loads_unchanged(policy, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "policy.json"
    policy.save(path)
    assert Policy.load(path) == policy
    assert json.loads(path.read_text())["format"] == 1


def test_the_papers_levels_become_degrees_factors_and_fractions():
    policy = Policy.from_list([[("Rotate", 0.7, 3), ("TranslateX", 1, 9)], [("Invert", 0.8, None), ("Color", 0.2, 6)]])
    assert [step.magnitude for step in policy.steps()] == [10, pytest.approx(150 / 331), None, 0.6]
    assert "rotate by 10° (70% of the time)" in str(policy)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (("Rotat", 0.5, 3), "Did you mean 'Rotate'"),
        (("Rotate", 1.5, 3), "probability of Rotate"),
        (("Rotate", 0.5, 10), "level of Rotate"),
        (("Rotate", 0.5, None), "level of Rotate"),
        (("Rotate", 0.5), "function, probability, level"),
    ],
)
def test_bad_notation_is_named(entry, cause):
    with pytest.raises(InputError, match=cause):
        Policy.from_list([[entry]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 4_000_001, "larger than the limit"),
        ('{"always": []}', "no 'format'"),
        ('{"format": 2, "always": []}', "format 2"),
        ('{"format": 1, "always": [], "fil": 0}', "Did you mean 'fill'"),
        ('{"format": 1, "always": [{"function": "os.system"}]}', "Unknown function 'os.system'"),
        ('{"format": 1, "always": [{"function": "Rotate", "magnitude": NaN}]}', "magnitude of Rotate"),
        ('{"format": 1, "sub_policies": [[{"function": "Invert"}]], "picks": 1000000}', "picks"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_its_cause(text, cause, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        Policy.load(tmp_path / "bad.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["Rotate", "reflect", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["function", "magnitude", "probability", "low", "high", "floats"]), inner)
    ),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(list(vars(Policy()))), JSON, min_size=1))
def test_any_document_loads_or_is_refused_in_words(fields):
    try:
        policy = Policy.from_dict({"format": 1, "always": [], **fields})
    except InputError:
        return
    assert Policy.from_dict(policy.to_dict()) == policy


def test_a_file_saved_by_notepad_loads(tmp_path):
    text = json.dumps(Policy.preset("crop").to_dict(), indent=2).replace("\n", "\r\n")
    (tmp_path / "policy.json").write_bytes(text.encode("utf-8-sig"))
    assert Policy.load(tmp_path / "policy.json") == Policy.preset("crop")


def test_joining_keeps_each_policys_own_always_on_stage():
    flip, invert, equalize = Step("HorizontalFlip"), Step("Invert"), Step("Equalize")
    assert Policy.join([Policy([[invert]], [flip]), Policy([[equalize]])]) == Policy([[flip, invert], [equalize]])
    assert Policy.join([Policy([[invert]], [flip]), Policy([[equalize]], [flip])]).always == (flip,)


def test_the_last_stage_is_counted_told_and_joined():
    flip, invert, equalize = Step("HorizontalFlip"), Step("Invert"), Step("Equalize")
    policy = Policy([[invert]], after=[flip])
    assert (policy.depth, list(policy.steps())) == (2, [invert, flip])
    assert str(policy).splitlines()[2:4] == ["Then:", "  - flip left to right (always)"]
    assert Policy.join([policy, Policy([[equalize]])]) == Policy([[invert, flip], [equalize]])
    assert Policy.join([policy, Policy([[equalize]], after=[flip])]) == Policy([[invert], [equalize]], after=[flip])
    assert "after" not in Policy([[invert]]).to_dict(), "stored runs know policies by a hash of this"


def test_a_joined_policy_tells_each_shared_beginning_once():
    ends = [[Step("Invert")], []]
    joined = Policy.join([Policy(ends, [Step("HorizontalFlip"), Step("Rotate", 1, angle)]) for angle in (5, 9)])
    assert str(joined).splitlines()[4:7] == [
        "  3 to 4. flip left to right (always); rotate by 9° (always); and then:",
        "      3. invert (always)",
        "      4. nothing",
    ]


def test_own_functions_are_saved_by_name_and_must_be_registered_to_load(own_function, tmp_path):
    Policy.from_list([[(own_function, 1, 3)]]).save(tmp_path / "policy.json")
    assert next(Policy.load(tmp_path / "policy.json").steps()).magnitude == 3
    del OPS[own_function]
    with pytest.raises(InputError, match=f"{own_function}.*register_op"):
        Policy.load(tmp_path / "policy.json")
    with pytest.raises(InputError, match="built-in"):
        register_op("Rotate", print)


def test_equal_sub_policies_are_listed_once():
    words = str(Policy.preset("nnunet"))
    assert "  2 to 10. nothing\n" in words
    assert words.count("nothing") == 1
