# Prints how many tasks ran on more than one thread.
using Driver

@noinline descend(depth) = depth == 0 ? Driver.spin(1) : (descend(depth - 1); nothing) # recursion

function work(depth)
    threads = Set{Int}()
    for _ in 1:50
        descend(depth) # in a task
        push!(threads, Threads.threadid())
        sleep(0.001)
    end
    length(threads) > 1
end

moved = 0
for _ in 1:3
    global moved += count(fetch, [Threads.@spawn work(depth) for depth in 0:7])
    GC.gc()
end
Threads.@threads for _ in 1:100
    Driver.spin(2) # in a loop of threads
end
Driver.synchronize()
println(moved)
