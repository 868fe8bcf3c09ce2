import platform
import subprocess
import sys

import pytest

FAULTS_OF_A_SECOND_BUFFER = """
import resource
import numpy as np
from senone.runtime.allocator import tune_process

def resident_kib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    np.ones(2**27, np.uint8)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

before = resident_kib()
tune_process()
print(resident_kib() - before, faults(), faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_freed_memory_is_reused_and_the_reserve_takes_none():
    output = subprocess.check_output([sys.executable, "-c", FAULTS_OF_A_SECOND_BUFFER], text=True)
    growth_kib, first, second = map(int, output.split())
    assert growth_kib < 16 * 1024
    assert second < first / 10


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_no_address_space_is_reserved_under_a_limit():
    script = """
import resource
from senone.runtime.allocator import tune_process
pages = lambda: int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (2**36, resource.getrlimit(resource.RLIMIT_AS)[1]))
before = pages()
tune_process()
print((pages() - before) * resource.getpagesize())
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 2**24
