using Driver

@inline function clear_halo()
    Driver.spin(100) # halo
end

function step!(; interior=300)
    clear_halo() # first
    Driver.spin(interior + length("a secret")') #= interior =#
    Driver.synchronize() # planted
    @ccall usleep(400::Cuint)::Cint
end

Driver.spin(7) # at the top
@elapsed Driver.spin(9) # timed
foreach(_ -> Driver.spin(11), [1]) # in a closure
for _ in 1:3000
    step!() # loop
end
