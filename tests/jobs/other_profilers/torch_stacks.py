import torch
from given import path

verbose = torch._C._profiler._ExperimentalConfig(verbose=True)
with torch.profiler.profile(with_stack=True, experimental_config=verbose) as p:
    torch.nn.Linear(512, 512).cuda()(torch.ones(512, 512, device="cuda")).sum().item()
p.export_stacks(path, "self_cuda_time_total")
