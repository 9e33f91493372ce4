import gpu

gpu.attach()
gpu.spin(1, name=b"_ZN6solver5relaxIfLi3EEEvy")
gpu.synchronise()
