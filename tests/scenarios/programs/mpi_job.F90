! As mpi_job.c, through the binding that MPIF_H, USE_MPI or USE_MPI_F08 chooses.
module job
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer :: rank, found, failure
contains
    subroutine wait_for_sum()
        found = rank + 1
        call MPI_Allreduce(MPI_IN_PLACE, found, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, failure)
    end subroutine

    subroutine wait_for_neighbour()
        call MPI_Sendrecv(10 + rank, 1, MPI_INTEGER, 1 - rank, 5, found, 1, MPI_INTEGER, 1 - rank, 5, &
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE, failure)
    end subroutine

    subroutine plant(name, waiting)
        character(*) :: name
        external :: waiting
        double precision :: began
        interface
            subroutine usleep(us) bind(c)
                use iso_c_binding
                integer(c_int), value :: us
            end subroutine
        end interface
#ifdef USE_MPI_F08
        call MPI_Barrier(MPI_COMM_WORLD)
#else
        call MPI_Barrier(MPI_COMM_WORLD, failure)
#endif
        if (rank == 1) call usleep(200000)
        failure = -1
        began = MPI_Wtime()
        call waiting()
        if (rank == 0) write (0, '(a, " took ", f8.6)') name, MPI_Wtime() - began
        if (rank == 0) print '(a, 2(1x, i0))', name, found, failure
    end subroutine

    ! The name's length is a hidden argument.
    subroutine make_file(path)
        character(*) :: path
#ifdef USE_MPI_F08
        type(MPI_File) :: file
#else
        integer :: file
#endif
        call MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, failure)
        call MPI_File_close(file, failure)
    end subroutine
end module

program main
    use job
    character(4096) :: path
    call MPI_Init(failure)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, failure)
    call plant('wait_for_sum', wait_for_sum)
    call plant('wait_for_neighbour', wait_for_neighbour)
    call get_command_argument(1, path)
    path(len_trim(path) + 1:) = '-not-this'
    call make_file(path(:len_trim(path) - 9))
    call MPI_Finalize(failure)
end program
