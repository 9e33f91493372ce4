"""Ranges with payloads, as XLA and NCCL make them."""

import ctypes
import functools
from contextlib import contextmanager

import gpu

nvtx = gpu.nvtx()
nvtx.register_string.restype = nvtx.register_schema.restype = ctypes.c_uint64


@functools.cache
def schema(domain, names, is_text):
    number = 0 if is_text else (1 << 24) + schema.cache_info().currsize  # NCCL chooses its own
    array = (ctypes.c_char_p * len(names))(*(name.encode() for name in names))
    return nvtx.register_schema(domain, ctypes.c_uint64(number), array, ctypes.c_size_t(len(names)), is_text)


def payload(domain, fields):
    is_text = domain == b"TSL"
    values = [nvtx.register_string(domain, each.encode()) if is_text else each for each in fields.values()]
    data = (ctypes.c_uint64 * len(values))(*values)
    made = (ctypes.c_uint64 * 3)(
        schema(domain, tuple(fields), is_text), ctypes.sizeof(data), ctypes.addressof(data)
    )
    made.data = data
    return made


def push(domain, name, fields):
    nvtx.push_payload(domain, name.encode(), payload(domain, fields))


@contextmanager
def within(domain, name, fields):
    push(domain, name, fields)
    yield
    nvtx.pop_in(domain)


for function in (push, within.__wrapped__):  # nobody's own lines
    function.__code__ = function.__code__.replace(co_filename="/site-packages/payloads.py")
