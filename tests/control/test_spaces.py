import json

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from rather.control.envs.spaces import Spaces
from rather.errors import RatherError

leaves = st.sampled_from(
    [
        spaces.Box(-2, 5, (2, 3)),
        spaces.Box(-np.inf, np.inf, (2,), np.float64),
        spaces.Box(0, 255, (3, 2, 1), np.uint8),
        spaces.Discrete(4, start=-1),
        spaces.MultiDiscrete([[2, 3], [4, 1]], start=[[0, 1], [2, 3]]),
        spaces.MultiBinary(3),
    ]
)
nested = st.recursive(
    leaves,
    lambda inner: (
        st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(spaces.Dict)
        | st.lists(inner, min_size=1, max_size=2).map(spaces.Tuple)
    ),
    max_leaves=4,
)


@given(nested)
def test_values_survive_the_round_trip_in_their_own_layout(space):
    both = Spaces.from_description(json.loads(json.dumps(Spaces.of(space, space).describe(), allow_nan=False)))
    space.seed(0)
    values = [space.sample() for _ in range(3)]
    for layout in (both.observation, both.action):
        vectors = layout.encode_each(values)
        assert vectors.dtype == np.float32
        assert all(map(data_equivalence, layout.decode_each(vectors), values))
        assert np.allclose(layout.encode(layout.decode(vectors)), vectors, atol=1e-6)


@given(nested)
def test_any_vector_decodes_to_a_valid_action(space):
    layout = Spaces.of(space, space).action
    assert space.contains(layout.decode(np.random.default_rng(0).normal(0, 5, layout.width)))


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Sequence(spaces.Discrete(2)), "cannot use a Sequence"),
        (spaces.Box(0, 9, (210, 160, 3)), "100,800 numbers"),
    ],
)
def test_other_spaces_are_refused(space, message):
    with pytest.raises(RatherError, match=message):
        Spaces.of(space, spaces.Discrete(2))
