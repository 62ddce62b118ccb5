from concurrent.futures import ThreadPoolExecutor

import numpy as np

from foretell.distributions.kernels import Kernel
from foretell.distributions.negative_binomial import NegativeBinomial


def double(x, out):
    for i in range(len(x)):
        out[0, i] = 2 * x[i]


def test_little_work_stays_plain_python():
    assert not Kernel(double, ()).pays(1000)


def test_a_kernel_compiles_where_no_cache_can_be_written():
    # Numba has nowhere to cache a function without a source file, just as when every folder is read-only.
    homeless = type(double)(double.__code__.replace(co_filename="<nowhere>"), {})
    np.testing.assert_array_equal(Kernel(homeless, ()).elementwise([1, 2], outputs=1, steps=2e6), [[2, 4]])


def test_several_threads_get_the_answers_of_one():
    laws = [NegativeBinomial(np.linspace(1, 9, 60_000), mean) for mean in (3, 8, 20, 40)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(NegativeBinomial.interval, laws))
    np.testing.assert_array_equal(together, [law.interval() for law in laws])
