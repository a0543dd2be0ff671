import numpy as np

from bidwright.clicks.crosses import index_of, pairs_of, with_pairs


def test_each_known_pair_is_found_at_its_place_and_any_other_at_0():
    rng = np.random.default_rng(0)
    ids = np.column_stack([rng.integers(0, 9, 4000), rng.integers(0, 900, (4000, 5))]).astype(np.int32)
    pairs = pairs_of(ids, 0)
    keys = np.union1d(np.arange(900), pairs[:1000])
    places = {key: place for place, key in enumerate(keys.tolist())}

    columns = with_pairs(ids, 0, keys, index_of(keys))

    assert columns[:, :6].tolist() == ids.tolist()
    assert columns[:, 6:].tolist() == [[places.get(pair, 0) for pair in row] for row in pairs.tolist()]
