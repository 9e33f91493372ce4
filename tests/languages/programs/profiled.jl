# Uses CUPTI as CUDA.@profile does, and prints how many buffers of records it got, and its library.
using Driver, Libdl

const libcupti = ARGS[1]
const CONCURRENT_KERNEL, FORCED = 10, 1
const buffers = Vector{UInt8}[]
const filled = Ref(0)

function request(data, size, max_records)
    push!(buffers, zeros(UInt8, 1 << 20))
    unsafe_store!(data, pointer(buffers[end]))
    unsafe_store!(size, 1 << 20)
    unsafe_store!(max_records, 0)
    nothing
end

complete(context, stream, data, size, used) = (filled[] += used > 0; nothing)

function enable(work, kinds)
    lend = @cfunction(request, Cvoid, (Ptr{Ptr{UInt8}}, Ptr{Csize_t}, Ptr{Csize_t}))
    take = @cfunction(complete, Cvoid, (Ptr{Cvoid}, UInt32, Ptr{UInt8}, Csize_t, Csize_t))
    Driver.check(@ccall libcupti.cuptiActivityRegisterCallbacks(lend::Ptr{Cvoid}, take::Ptr{Cvoid})::Cint)
    foreach(kind -> Driver.check(@ccall libcupti.cuptiActivityEnable(kind::Cint)::Cint), kinds)
    work()
    foreach(kind -> Driver.check(@ccall libcupti.cuptiActivityDisable(kind::Cint)::Cint), kinds)
    Driver.check(@ccall libcupti.cuptiActivityFlushAll(FORCED::Cuint)::Cint)
end

Driver.spin(1) # before
Driver.synchronize()
enable(() -> nothing, Int[]) # it first asks whether another tool has CUPTI
enable([CONCURRENT_KERNEL]) do
    Driver.spin(2)
    Driver.synchronize()
end
Driver.spin(4) # after
Driver.synchronize()
println(filled[], " ", join(filter(contains("libcupti"), dllist()), " "))
