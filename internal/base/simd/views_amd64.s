//go:build !purego

#include "textflag.h"

// viewsAVX2 makes the views of n spans, with the two viewShuffles for each one's length. It stops early at a span that
// starts after last. It returns how many views it made, and their greatest length. Its Go twin is viewsGo.

// func viewsAVX2(views *[2]uint64, data *byte, last int, spans *[2]uint32, n int, base *[4]uint32,
//	shuffles *[16]byte) (done int, longest uint32)
TEXT ·viewsAVX2(SB), NOSPLIT, $0-68
	MOVQ    views+0(FP), DI
	MOVQ    data+8(FP), SI
	MOVQ    last+16(FP), R8
	MOVQ    spans+24(FP), R9
	MOVQ    n+32(FP), R10
	MOVQ    base+40(FP), AX
	MOVQ    shuffles+48(FP), R11
	VMOVDQU (AX), X2
	VPXOR   X3, X3, X3
	MOVL    $13, R12
	XORL    CX, CX
	PCALIGN $32

loop:
	MOVL    (R9)(CX*8), AX
	MOVL    4(R9)(CX*8), BX
	CMPQ    AX, R8
	JA      done
	CMPL    BX, R12
	CMOVLHI R12, BX
	SHLL    $5, BX
	VMOVDQU (SI)(AX*1), X0
	VMOVQ   (R9)(CX*8), X1
	VPMAXUD X1, X3, X3
	VPADDD  X2, X1, X1
	VPSHUFB (R11)(BX*1), X0, X0
	VPSHUFB 16(R11)(BX*1), X1, X1
	VPOR    X1, X0, X0
	VMOVDQU X0, (DI)
	ADDQ    $16, DI
	INCQ    CX
	CMPQ    CX, R10
	JB      loop

done:
	MOVQ    CX, done+56(FP)
	VPEXTRD $1, X3, AX
	MOVL    AX, longest+64(FP)
	RET
