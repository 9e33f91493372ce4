"""Spreads heat along a rod, and copies it back too often. Needs a GPU and its driver, and no package.

cuflame run -o out -- python examples/heat.py
"""

import ctypes

CELLS, THREADS = 1 << 22, 256

# new[i + 1] = (old[i] + 2 * old[i + 1] + old[i + 2]) / 4
PTX = b"""
.version 7.0
.target sm_52
.address_size 64
.visible .entry diffuse(.param .u64 old, .param .u64 new) {
    .reg .u32 %i<3>;
    .reg .u64 %from, %to;
    .reg .f32 %t<3>;
    mov.u32 %i0, %ctaid.x;
    mov.u32 %i1, %ntid.x;
    mov.u32 %i2, %tid.x;
    mad.lo.u32 %i0, %i0, %i1, %i2;
    ld.param.u64 %from, [old];
    ld.param.u64 %to, [new];
    mad.wide.u32 %from, %i0, 4, %from;
    mad.wide.u32 %to, %i0, 4, %to;
    ld.f32 %t0, [%from];
    ld.f32 %t1, [%from+4];
    ld.f32 %t2, [%from+8];
    add.f32 %t0, %t0, %t2;
    fma.rn.f32 %t0, %t1, 2.0, %t0;
    mul.f32 %t0, %t0, 0.25;
    st.f32 [%to+4], %t0;
    ret;
}
"""

driver = ctypes.CDLL("libcuda.so.1")


def check(result: int) -> None:
    if result:
        raise RuntimeError(f"CUDA error {result}")


class Rod:
    def __init__(self) -> None:
        context, module, self.kernel, self.old, self.new = (ctypes.c_void_p() for _ in range(5))
        check(driver.cuInit(0))
        check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
        check(driver.cuCtxSetCurrent(context))
        check(driver.cuModuleLoadData(ctypes.byref(module), PTX))
        check(driver.cuModuleGetFunction(ctypes.byref(self.kernel), module, b"diffuse"))
        self.host = (ctypes.c_float * (CELLS + 2))()
        self.host[CELLS // 2] = 1000
        self.size = ctypes.c_size_t(ctypes.sizeof(self.host))
        for memory in (self.old, self.new):
            check(driver.cuMemAlloc_v2(ctypes.byref(memory), self.size))
            check(driver.cuMemcpyHtoDAsync_v2(memory, self.host, self.size, None))

    def step(self) -> None:
        arguments = (ctypes.c_void_p * 2)(ctypes.addressof(self.old), ctypes.addressof(self.new))
        check(
            driver.cuLaunchKernel(
                self.kernel, CELLS // THREADS, 1, 1, THREADS, 1, 1, 0, None, arguments, None
            )
        )
        self.old, self.new = self.new, self.old

    def peak(self) -> float:
        check(driver.cuMemcpyDtoH_v2(self.host, self.old, self.size))
        return float(self.host[CELLS // 2])


def simulate() -> None:
    rod = Rod()
    steps = 0
    while rod.peak() > 5 and steps < 20_000:
        for _ in range(100):
            rod.step()
        steps += 100
    print(f"the peak fell from 1000 to {rod.peak():.1f} in {steps} steps")


if __name__ == "__main__":
    simulate()
