# The MPI calls that may wait for another process or for a file. Not MPI_Init and MPI_Finalize: programs look
# those up to learn whether they have an MPI.

# These have a second form for large counts, since MPI 4.
set(calls_with_counts
    Send Bsend Ssend Rsend Recv Mrecv Sendrecv Sendrecv_replace Buffer_detach
    Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw
    Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan
    Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw
    Win_create Win_allocate Win_allocate_shared
    File_read File_read_at File_read_all File_read_at_all File_read_shared File_read_ordered
    File_read_all_begin File_read_at_all_begin File_read_ordered_begin
    File_write File_write_at File_write_all File_write_at_all File_write_shared File_write_ordered
    File_write_all_begin File_write_at_all_begin File_write_ordered_begin)

set(other_calls
    Wait Waitall Waitany Waitsome Probe Mprobe Barrier
    Comm_dup Comm_dup_with_info Comm_create Comm_create_group Comm_create_from_group Comm_split Comm_split_type
    Comm_accept Comm_connect Comm_disconnect Comm_join Comm_spawn Comm_spawn_multiple
    Intercomm_create Intercomm_create_from_groups Intercomm_merge
    Cart_create Cart_sub Graph_create Dist_graph_create Dist_graph_create_adjacent
    Win_create_dynamic Win_free Win_fence Win_start Win_complete Win_wait
    Win_lock Win_lock_all Win_unlock Win_unlock_all Win_flush Win_flush_all Win_flush_local Win_flush_local_all
    File_open File_close File_sync File_set_view File_set_size File_preallocate File_seek_shared
    File_read_all_end File_read_at_all_end File_read_ordered_end
    File_write_all_end File_write_at_all_end File_write_ordered_end)

# A line for each spelling. Fortran's without an underscore is left out: C code has such names for itself.
function(write_entries path)
    foreach(call ${calls_with_counts} ${other_calls})
        string(TOLOWER mpi_${call} lower)
        string(TOUPPER mpi_${call} upper)
        set(symbols MPI_${call} ${upper} ${lower}_ ${lower}__ ${lower}_f08_ ${lower}_f08ts_)
        if(call IN_LIST calls_with_counts)
            list(APPEND symbols MPI_${call}_c ${lower}_f08_large_ ${lower}_f08ts_large_
                ${lower}_c_f08_ ${lower}_c_f08ts_)
        endif()
        if(call MATCHES "^Win_allocate")
            list(APPEND symbols ${upper}_CPTR ${lower}_cptr_ ${lower}_cptr__)
        endif()
        foreach(symbol ${symbols})
            string(APPEND lines "ENTRY(${symbol}, MPI_${call})\n")
        endforeach()
    endforeach()
    file(CONFIGURE OUTPUT ${path} CONTENT "${lines}")
endfunction()
