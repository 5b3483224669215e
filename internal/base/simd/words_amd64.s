//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// wordsAVX2 writes the Snappy elements for all of n values but the first, where n is at least 2. It uses no vector
// register, but it needs LZCNT, which every processor with AVX2 has. Its Go twin is wordsGo, whose names the comments
// use.
//
// CX is the index of the current value, AX is that value, and R11 is the one before.

// func wordsAVX2(dst *byte, words *uint64, n int, seen *wordTable, codes *wordCode) (written, repeats int)
TEXT ·wordsAVX2(SB), NOSPLIT, $0-56
	MOVQ    dst+0(FP), DI
	MOVQ    words+8(FP), SI
	MOVQ    seen+24(FP), R8
	MOVQ    codes+32(FP), R9
	MOVQ    $0x9e3779b97f4a7c15, R10
	MOVQ    (SI), R11
	XORL    R12, R12
	MOVL    $const_wordReach, R13
	MOVL    $1, R14
	MOVL    $1, CX
	PCALIGN $32

loop:
	MOVQ    (SI)(CX*8), AX
	MOVQ    AX, BX
	SHRQ    $16, BX
	IMULQ   R10, BX
	SHRQ    $54, BX
	MOVL    CX, DX
	SUBL    (R8)(BX*4), DX
	MOVL    CX, (R8)(BX*4)
	CMPL    DX, R13
	CMOVLHI R13, DX       // back
	MOVL    CX, BX
	SUBL    DX, BX
	MOVQ    (SI)(BX*8), BX
	XORQ    AX, BX        // far
	XORQ    AX, R11       // near
	CMPQ    R11, $1
	ADCQ    $0, R12
	CMPQ    R11, BX
	CMOVQLS R11, BX
	CMOVLLS R14, DX
	LZCNTQ  BX, BX
	MOVL    (R9)(BX*4), BX
	MOVL    DX, R11
	SHLL    $11, R11
	ANDL    $-32, DX
	ORL     R11, DX
	MOVB    BX, (DI)
	MOVQ    AX, 1(DI)
	SHRL    $8, BX
	MOVBLZX BX, R11
	SHRL    $8, BX
	ORB     BX, DX
	MOVW    DX, (DI)(R11*1)
	SHRL    $8, BX
	ADDQ    BX, DI
	MOVQ    AX, R11
	INCQ    CX
	CMPQ    CX, n+16(FP)
	JB      loop

	SUBQ dst+0(FP), DI
	MOVQ DI, written+40(FP)
	MOVQ R12, repeats+48(FP)
	RET
