%define twice(x) ((x) * 2)
%xdefine BASE twice(8)
%macro save 1-*
  %rep %0
    push %1
    %rotate 1
  %endrep
%endmacro
%imacro skip 0-1 z
    j%+1 %%over
    nop
%%over:
%endmacro
%assign i 0
%rep 3
    db BASE + i
%assign i i+1
%endrep
    save rax, rbx
    skip nz
%undef BASE
