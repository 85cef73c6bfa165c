import numpy as np
import psutil
import pytest

from vicinal import InputError
from vicinal._core import runtime as core
from vicinal.runtime import _control_group_caps, draw_seed, require_memory, thread_count


def test_n_jobs_is_read_as_in_scikit_learn():
    assert thread_count(None) == 1
    assert thread_count(3) == 3
    assert thread_count(-2) == max(1, thread_count(-1) - 1)
    with pytest.raises(InputError, match="threads"):
        thread_count(0)


def test_a_seed_is_repeatable_unless_none_is_given():
    assert draw_seed(7) == draw_seed(7) != draw_seed(8)
    assert draw_seed(np.random.RandomState(7)) == draw_seed(np.random.RandomState(7))
    assert draw_seed(None) != draw_seed(None)


def test_an_impossible_allocation_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"1,000,000\.00 GB"):
        require_memory(10**15, "this", "ask for less")


def test_the_caps_of_a_container_and_of_a_job_within_it_are_found(tmp_path):
    files = {
        "proc/self/cgroup": "5:cpu,cpuacct:/job\n4:memory:/slurm/job\n0::/user/job\n",
        "sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes": "1000\n",
        "sys/fs/cgroup/user/job/memory.max": "max\n",
        "sys/fs/cgroup/user/memory.max": "2000\n",
        "sys/fs/cgroup/other/memory.max": "5\n",
        "sys/fs/cgroup/memory.max": "3000\n",
    }
    assert not list(_control_group_caps(tmp_path))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(_control_group_caps(tmp_path)) == [1000, 2000, 3000]


@pytest.mark.parametrize(
    ("group", "names", "cached"),
    [
        ("0::/", ("memory.max", "memory.current", "memory.stat"), "inactive_file"),
        (
            "4:memory:/",
            ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
            "total_inactive_file",
        ),
    ],
)
def test_what_others_in_the_group_hold_is_not_free(tmp_path, group, names, cached):
    texts = (str(400 * 10**9), str(390 * 10**9), f"anon 1\n{cached} {20 * 10**9}\n")
    files = {f"sys/fs/cgroup/{name}": text for name, text in zip(names, texts, strict=True)}
    for name, text in (files | {"proc/self/cgroup": group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (cap,) = _control_group_caps(tmp_path)
    assert cap - psutil.Process().memory_info().rss == pytest.approx(30e9, rel=0.01)


def test_each_simd_path_can_be_chosen(simd_path):
    assert core.simd_path() == simd_path
    with pytest.raises(ValueError, match="portable"):
        core.use_simd_path("abacus")
