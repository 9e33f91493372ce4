module solver
  use iso_c_binding
  implicit none
  interface
    subroutine gpu_attach() bind(c)
    end subroutine
    subroutine gpu_spin(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine
    subroutine gpu_wait() bind(c)
    end subroutine
    subroutine usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
contains
  subroutine step()
    call clear_halo() ! first
    call gpu_spin(300 + len("it's a secret")) ! interior
    call gpu_wait() ! planted
    call usleep(400)
  contains
    subroutine clear_halo()
      call gpu_spin(100) ! halo
    end subroutine
  end subroutine
end module

program heat
  use solver
  implicit none
  integer :: i
  call gpu_attach()
  do i = 1, 500
    call step() ! loop
  end do
end program
