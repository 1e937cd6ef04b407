bits 64
default rel
global sum:function
extern report
section .text
sum:    xor eax, eax
        test rsi, rsi
        jz .done
.next:  add eax, dword [rdi + rsi*4 - 4]
        dec rsi
        jnz short .next
        vaddps zmm0{k1}{z}, zmm1, [rel table]
.done:  jmp report wrt ..plt
section .rodata align=64
table:  times 4 dd 1.5, -2.0e3
