from hypothesis import strategies as st

from augsearch import Policy, Step
from augsearch.policy.ops import OPS

BUILT_IN = sorted(name for name, op in OPS.items() if op.function is None)


@st.composite
def steps(draw):
    op = OPS[draw(st.sampled_from(BUILT_IN))]
    one = st.floats(0, 1).map(op.magnitude)
    return Step(op.name, draw(st.sampled_from([1, 0.5, 0.8])), draw(one | st.tuples(one, one)) if op.levels else None)


def policies():
    return st.builds(
        Policy,
        sub_policies=st.lists(st.lists(steps(), max_size=3), max_size=4),
        always=st.lists(steps(), min_size=1, max_size=5),
        after=st.lists(steps(), max_size=2),
        picks=st.integers(1, 2),
        interpolation=st.sampled_from(["nearest", "bilinear"]),
        fill=st.sampled_from([0, 128, "reflect"]),
        merge_warps=st.booleans(),
    )
