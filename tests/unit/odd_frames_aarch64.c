#include "odd_frames.h"

#include <sys/auxv.h>

#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

// Found through x19, with no frame record.
void x19_frame(uint32_t route, void (*next)(uint32_t));
__asm__(".text\n.globl x19_frame\nx19_frame:\n.cfi_startproc\n"
        "stp x19, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x19, -16\n.cfi_offset x30, -8\n"
        "mov x19, sp\n.cfi_def_cfa_register x19\n"
        "and x2, x0, 3\nsub sp, sp, x2, lsl 4\n"
        "blr x1\n"
        "mov sp, x19\n.cfi_def_cfa_register sp\nldp x19, x30, [sp], 16\n.cfi_def_cfa_offset 0\nret\n"
        ".cfi_endproc\n");

__asm__(".text\n.globl bare_frame\nbare_frame:\n"
        "stp x29, x30, [sp, -16]!\nmov x29, x0\nblr x1\nldp x29, x30, [sp], 16\nret\n");

// Its return address carries a signature in the upper bits.
__attribute__((noinline, target("branch-protection=pac-ret"))) static void
signed_frame(uint32_t route, void (*next)(uint32_t)) {
    next(route);
    KEEP(0);
}

// Its size depends on the length of the processor's vectors.
__attribute__((noinline, target("+sve"))) static void vector_frame(uint32_t route, void (*next)(uint32_t)) {
    __SVInt8_t vector;
    next(route);
    KEEP(&vector);
}

void unusual_frame(uint32_t route, void (*next)(uint32_t)) {
    if (route % 8 == 1)
        signed_frame(route, next);
    else if (route % 8 == 2 && (getauxval(AT_HWCAP) & HWCAP_SVE))
        vector_frame(route, next);
    else
        x19_frame(route, next);
}
