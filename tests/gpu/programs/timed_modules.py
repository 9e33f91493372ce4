"""Runs a job on a Llama, and times its modules by hooks and CUDA events. Prints nanoseconds by module.

usage: timed_modules.py JOB [ARGUMENT...]
"""

import collections
import itertools
import json
import re
import sys
from pathlib import Path

import torch
from transformers import LlamaForCausalLM

running, stretches, events = [None], [], []
steps = itertools.count()


def event():
    made = torch.cuda.Event(enable_timing=True)
    made.record()
    return made


def switch(name):
    """Enters that module, or leaves the innermost. A spin keeps the host ahead, so no stretch holds a gap."""
    if running[-1]:
        stretches.append((running[-1], events.pop(), event()))
    running.append(name) if name else running.pop()
    if running[-1]:
        torch.cuda._sleep(8_000_000)
        events.append(event())


class Mark(torch.autograd.Function):
    @staticmethod
    def forward(context, value, name):
        context.name_in_backward = name
        return value.view_as(value)

    @staticmethod
    def backward(context, gradient):
        switch(context.name_in_backward)
        return gradient, None


def watch(name, module):
    def mark(value):
        return Mark.apply(value if value.requires_grad else value.detach().requires_grad_(), None)

    def before(_, arguments, options):
        switch(name)
        if arguments:
            return (mark(arguments[0]), *arguments[1:]), options
        return arguments, options | {"hidden_states": mark(options["hidden_states"])}

    def after(_, arguments, output):
        switch(None)
        if isinstance(output, tuple):
            return (Mark.apply(output[0], name), *output[1:])
        return None if output is None else Mark.apply(output, name)  # a recomputation ends by an exception

    module.register_forward_pre_hook(before, with_kwargs=True)
    module.register_forward_hook(after, always_call=True)


def forward(self, *arguments, plain=LlamaForCausalLM.forward, **options):
    step = next(steps)
    if step == 2:  # the first ones load kernels, which only the events would count
        stretches.clear()
        torch.cuda.nvtx.range_push("timed")
    if step == 0:
        for name, module in self.named_modules():
            if re.search(
                r"(mlp|self_attn|lm_head|layers.\d+)$", name
            ):  # a layer owns the rest of its recomputation
                watch(name, module)
    return plain(self, *arguments, **options)


LlamaForCausalLM.forward = forward
del sys.argv[0]
exec(compile(re.sub(r"(25|30), 5\n", "5, 2\n", Path(sys.argv[0]).read_text()), sys.argv[0], "exec"))
torch.cuda.synchronize()
times = collections.defaultdict(list)
for name, start, end in stretches:
    times[name].append(start.elapsed_time(end) * 1e6)
print(json.dumps({name: sum(each) for name, each in times.items() if not name[-1].isdigit()}))
