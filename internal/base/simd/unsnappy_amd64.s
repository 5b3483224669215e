//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// unsnappyAVX2 expands the elements of a Snappy block, and reports whether they were well formed and filled dst
// exactly. It has no Go twin: callers fall back to a library's decoder, with which the test compares it.
//
// Short literals and copies alternate in no order that a CPU can predict, so the main loop takes
// both without a branch: it moves 32 bytes from a source that a conditional move picks.
//
// DI is the next byte to write, in an output that runs from R8 to R9. SI is the next byte to read, and R10 the end of
// the input. R11 points to the tables, and R14 holds the argument words. For the current element, AX is the tag, CX
// the length, DX the offset and BX the source.

// func unsnappyAVX2(dst *byte, dstLen int, src *byte, srcLen int, tables *unsnappyTables, words bool) bool
TEXT ·unsnappyAVX2(SB), NOSPLIT, $0-49
	MOVQ dst+0(FP), DI
	MOVQ DI, R8
	MOVQ dstLen+8(FP), R9
	ADDQ DI, R9
	MOVQ src+16(FP), SI
	MOVQ srcLen+24(FP), R10
	ADDQ SI, R10
	MOVQ tables+32(FP), R11
	MOVBLZX words+40(FP), R14
	PCALIGN $64

element:
	CMPQ    SI, R10
	JAE     end
	CMPQ    DI, R9
	JAE     fail
	MOVBLZX (SI), AX
	TESTL   R14, R14
	JNZ     word

any:
	MOVWLZX (R11)(AX*8), CX
	MOVWLZX 1(SI), DX
	ANDL    4(R11)(AX*8), DX
	MOVWLZX 2(R11)(AX*8), BX
	ADDL    BX, DX
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPL    CX, $32
	JA      slow
	CMPL    DX, CX
	JB      slow
	CMPQ    BX, R8
	JL      slow
	LEAQ    1(SI), R12
	MOVL    AX, R13
	SHRL    $2, R13
	INCL    R13
	ANDL    $3, AX
	CMOVQEQ R12, BX
	CMOVQEQ R13, AX
	LEAQ    (R12)(AX*1), SI
	VMOVDQU (BX), Y0
	VMOVDQU Y0, (DI)
	ADDQ    CX, DI
	JMP     element

// A value of eight bytes is often a literal of up to four, and a copy of the rest from a value just before.
// Stored as one word, it can be forwarded to the next one's load, which would wait for two stores to retire.
word:
	TESTL   $0xf3, AX
	JNZ     any
	MOVL    AX, CX
	SHRL    $2, CX
	LEAQ    2(SI)(CX*1), R12 // the copy
	MOVBLZX (R12), R13
	MOVWLZX (R11)(R13*8), BX
	ADDL    CX, BX
	CMPL    BX, $7
	JNE     any
	MOVWLZX 1(R12), DX
	ANDL    4(R11)(R13*8), DX
	MOVWLZX 2(R11)(R13*8), BX
	ADDL    BX, DX           // 0 for the longest kind of copy
	ANDL    $3, R13
	JZ      any
	CMPL    DX, $8
	JB      any
	MOVQ    DI, BX
	SUBQ    DX, BX
	CMPQ    BX, R8
	JL      any
	LEAL    8(CX*8), CX
	MOVQ    (BX), BX
	MOVL    1(SI), DX
	XORQ    BX, DX
	BZHIQ   CX, DX, DX
	XORQ    BX, DX
	MOVQ    DX, (DI)
	LEAQ    1(R12)(R13*1), SI
	ADDQ    $8, DI
	JMP     element

slow:
	ANDL $3, AX
	JZ   literal
	CMPL AX, $3
	JNE  copy
	MOVL 1(SI), DX
	INCL AX

copy:
	LEAQ  1(SI)(AX*1), SI
	MOVQ  DI, BX
	SUBQ  R8, BX
	LEAQ  -1(DX), AX
	CMPQ  AX, BX      // 1 <= offset <= bytes written
	JAE   fail
	MOVQ  DI, BX
	SUBQ  DX, BX
	ADDQ  DI, CX      // from here on, the element's end
	CMPQ  CX, R9
	JA    fail
	CMPQ  DX, $16
	JB    repeat

far:
	VMOVDQU (BX), X0
	VMOVDQU X0, (DI)
	ADDQ    $16, BX
	ADDQ    $16, DI
	CMPQ    DI, CX
	JB      far
	MOVQ    CX, DI
	JMP     element

repeat:
	MOVBLZX unsnappyTables_strides(R11)(DX*1), AX
	ADDL    DX, DX
	VMOVDQU (BX), X0
	VPSHUFB unsnappyTables_patterns(R11)(DX*8), X0, X0

pattern:
	VMOVDQU X0, (DI)
	ADDQ    AX, DI
	CMPQ    DI, CX
	JB      pattern
	MOVQ    CX, DI
	JMP     element

literal:
	INCQ SI
	CMPL CX, $60
	JBE  sized
	SUBL $60, CX // the length less one is in this many bytes
	MOVL (SI), DX
	ADDQ CX, SI
	SHLL $3, CX
	MOVL $1, AX
	SHLQ CX, AX
	DECQ AX
	ANDQ AX, DX
	LEAQ 1(DX), CX

sized:
	LEAQ (SI)(CX*1), BX
	CMPQ BX, R10
	JA   fail
	ADDQ DI, CX
	CMPQ CX, R9
	JA   fail

long:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, SI
	ADDQ    $64, DI
	CMPQ    DI, CX
	JB      long
	MOVQ    BX, SI
	MOVQ    CX, DI
	JMP     element

end:
	JNE  fail
	CMPQ DI, R9
	JNE  fail
	VZEROUPPER
	MOVB $1, ret+48(FP)
	RET

fail:
	VZEROUPPER
	MOVB $0, ret+48(FP)
	RET
