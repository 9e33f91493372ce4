# Stands for CUDA.jl: an installed package that calls the driver.
module Driver

const context = Ref{Ptr{Cvoid}}()
const kernel = Ref{Ptr{Cvoid}}()
const libcuda = "libcuda.so.1"

check(result) = result == 0 || error("CUDA gave $result")
activate() = check(@ccall libcuda.cuCtxSetCurrent(context[]::Ptr{Cvoid})::Cint)

function __init__()
    loaded = Ref{Ptr{Cvoid}}()
    check(@ccall libcuda.cuInit(0::Cuint)::Cint)
    check(@ccall libcuda.cuDevicePrimaryCtxRetain(context::Ptr{Ptr{Cvoid}}, 0::Cint)::Cint)
    activate()
    check(@ccall libcuda.cuModuleLoadData(loaded::Ptr{Ptr{Cvoid}}, read(ENV["SPIN_PTX"], String)::Cstring)::Cint)
    check(@ccall libcuda.cuModuleGetFunction(kernel::Ptr{Ptr{Cvoid}}, loaded[]::Ptr{Cvoid}, "spin"::Cstring)::Cint)
end

@noinline function spin(microseconds; blocks=1)
    activate()
    ns = Ref{UInt64}(1000microseconds)
    GC.@preserve ns check(@ccall libcuda.cuLaunchKernel(kernel[]::Ptr{Cvoid}, blocks::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 0::Cuint, C_NULL::Ptr{Cvoid}, Ref(pointer_from_objref(ns))::Ptr{Ptr{Cvoid}}, C_NULL::Ptr{Cvoid})::Cint) # launch
end

@noinline synchronize() = check(@ccall libcuda.cuCtxSynchronize()::Cint)

end
