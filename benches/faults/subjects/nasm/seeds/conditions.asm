%use altreg
%defstr NAME hello
%strlen LENGTH NAME
%substr FIRST NAME 1,2
%strcat BOTH FIRST, "x"
%deftok REGISTER "r1"
%push scope
%$top:
%if LENGTH > 3 && %isdef(NAME)
    mov REGISTER, %eval(LENGTH + 1)
%elifidni NAME, "b"
%warning other %[LENGTH]
%else
%error none
%endif
    loop %$top
%pop
%pragma limit rep 100
%line 10+1 other.asm
