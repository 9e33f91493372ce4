import gpu

gpu.attach()
own, other = gpu.new_stream(), gpu.new_stream()
gpu.kernel(b"ncclDevKernel_AllReduce")
gpu.spin(400, own)
gpu.spin(20, other, b"ncclDevKernel_AllReduce")
gpu.synchronise()
for _ in range(10):
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(30, other, b"ncclDevKernel_AllReduce"))  # exposed
gpu.synchronise()
