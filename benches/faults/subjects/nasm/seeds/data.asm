struc point
.x:     resd 1
.y:     resd 1
endstruc
section .data
origin: istruc point
        at point.x, dd 3
        at point.y, dd (1 << 4) | 0x0f
        iend
text:   db `tab\t\u00e9`, "two", 0
size    equ $ - text
        align 8, db 0
        dq 0x1.8p3, __?utf16?__("a")
        dw 2 dup (7)
section .bss
common shared 16:4
room:   resb size * 2
