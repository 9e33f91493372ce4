#include "odd_frames.h"

// Found through rbx, as some hand-written and compiled library code is.
__asm__(".text\n.globl unusual_frame\nunusual_frame:\n.cfi_startproc\n"
        "push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset rbx, -16\n"
        "mov %rsp, %rbx\n.cfi_def_cfa_register rbx\n"
        "mov %edi, %eax\nand $3, %eax\nshl $4, %eax\nsub %rax, %rsp\n"
        "call *%rsi\n"
        "mov %rbx, %rsp\n.cfi_def_cfa_register rsp\npop %rbx\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n");

__asm__(".text\n.globl bare_frame\nbare_frame:\npush %rbp\nmov %rdi, %rbp\ncall *%rsi\npop %rbp\nret\n");
