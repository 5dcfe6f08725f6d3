import numpy as np
import pytest

from kinesic_server.arrays import product


@pytest.mark.parametrize(("rows", "inner", "columns"), [(1, 1, 1), (3, 104, 101), (1274, 65, 39), (39, 2734, 34)])
def test_a_product_in_pieces_is_the_whole_product(rows, inner, columns):
    random = np.random.default_rng(0)
    a, b = random.standard_normal((rows, inner)), random.standard_normal((inner, columns))
    np.testing.assert_allclose(product(a, b), a @ b, atol=1e-9)
