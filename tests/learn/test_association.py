import numpy as np
import pytest

from tectum.learn import Association, ClassCode, ScalarCode

CODES = {
    "class": ClassCode(("can", "carton", "untaught")),
    "size": ScalarCode(0.01, 4, log=True),
    "distance": ScalarCode(0.1, 30, log=True),
}
HEIGHTS = {"can": 0.2, "carton": 0.3, "untaught": 0.25}


def maps(labels, distances):
    sizes = np.array([HEIGHTS[label] for label in labels]) / distances
    values = {"class": labels, "size": sizes, "distance": distances}
    return {name: code.encode(values[name]) for name, code in CODES.items()}


def taught(readout="linear"):
    random, association = np.random.default_rng(0), Association(CODES, readout=readout)
    association.learn(maps(random.choice(["can", "carton"], 2000), random.uniform(0.75, 2, 2000)))
    return association


@pytest.mark.parametrize(("readout", "error"), [("linear", 0.01), ("hebbian", 0.06)])
def test_any_map_follows_from_the_others(readout, error):
    association, labels, distances = taught(readout), ["can", "carton"] * 2, [0.9, 1.1, 1.7, 1.6]
    given = maps(labels, distances)
    assert association.predict("distance", given).values == pytest.approx(distances, rel=error)
    sizes = CODES["size"].decode(given["size"])[0]
    assert association.predict("size", given).values == pytest.approx(sizes, rel=error)
    assert CODES["class"].decode(association.predict("class", given).activity)[0] == labels


def test_a_prediction_does_not_look_at_its_own_map():
    given = maps(["can"], [1.0]) | {"distance": CODES["distance"].encode([1.9])}
    assert taught().predict("distance", given).values == pytest.approx([1.0], rel=0.01)


def test_the_spread_widens_beyond_what_was_seen_and_then_there_is_no_answer():
    distances = np.array([1.3, 2.6, 4.0, 25.0])
    guess = taught().predict("distance", maps(["can"] * 4, distances))
    assert guess.values[:3] == pytest.approx(distances[:3], rel=0.05)
    relative = guess.spreads / guess.values
    assert 2 * relative[0] < relative[1] < relative[2]
    assert np.isnan(guess.values[3])
    assert not guess.activity[3].any()


def test_no_basis_no_number():
    assert np.isnan(Association(CODES).predict("distance", maps(["can"], [1.0])).values).all()
    assert np.isnan(taught().predict("distance", maps(["untaught"], [1.0])).values).all()
    class_alone = {"class": CODES["class"].encode(["can"])}
    assert np.isnan(taught().predict("distance", class_alone).values).all()


def test_one_distance_teaches_no_slope():
    association = Association(CODES)
    association.learn(maps(["can"] * 500, np.full(500, 1.0)))
    same, other = association.predict("distance", maps(["can"] * 2, [1.0, 1.5])).values
    assert same == pytest.approx(1.0, rel=0.001)
    assert np.isnan(other)


def test_staring_at_one_thing_forgets_nothing():
    association = taught()
    association.learn(maps(["can"] * 20000, np.full(20000, 0.8)))
    guess = association.predict("distance", maps(["can", "carton"], [1.9, 1.9]))
    assert guess.values == pytest.approx([1.9, 1.9], rel=0.02)


def test_a_curved_law_is_learnt():
    codes = {"x": ScalarCode(-3, 3), "y": ScalarCode(-1.5, 1.5)}
    x = np.random.default_rng(0).uniform(-3, 3, 4000)
    association = Association(codes, locality=0.15)
    association.learn({"x": codes["x"].encode(x), "y": codes["y"].encode(np.sin(2 * x))})
    probe = np.linspace(-2.5, 2.5, 21)
    guess = association.predict("y", {"x": codes["x"].encode(probe)})
    assert guess.values == pytest.approx(np.sin(2 * probe), abs=0.2)
