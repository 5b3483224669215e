//go:build !purego

#include "textflag.h"

// spread32AVX2 and spread64AVX2 fill one or more groups of eight slots, each as its byte of validity and the plans
// direct. They stop early once they have read past the offset last of src. They return the groups that they filled,
// and the bytes that they used. Their Go twins are spreadGo and spreadOffsetsGo.

// SPREAD fills the next 32 bytes by plan number AX, and moves on in the source by scale bytes for each bit of AX.
#define SPREAD(scale) \
	VPMOVSXBD (R11)(AX*8), Y0;     \
	VPERMD    (SI)(BX*1), Y0, Y1;  \
	VPSRAD    $31, Y0, Y0;         \
	VPANDN    Y1, Y0, Y1;          \
	VMOVDQU   Y1, (DI);            \
	POPCNTL   AX, AX;              \
	LEAQ      (BX)(AX*scale), BX;  \
	ADDQ      $32, DI

// func spread32AVX2(dst, src *byte, last int, valid *byte, groups int, plans *spreadPlan) (done, read int)
TEXT ·spread32AVX2(SB), NOSPLIT, $0-64
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ last+16(FP), R8
	MOVQ valid+24(FP), R9
	MOVQ groups+32(FP), R10
	MOVQ plans+40(FP), R11
	XORL BX, BX
	XORL CX, CX

group:
	CMPQ    BX, R8
	JA      done
	MOVBLZX (R9)(CX*1), AX
	SPREAD(4)
	INCQ    CX
	CMPQ    CX, R10
	JB      group

done:
	MOVQ CX, done+48(FP)
	MOVQ BX, read+56(FP)
	VZEROUPPER
	RET

// func spread64AVX2(dst, src *byte, last int, valid *byte, groups int, plans *spreadPlan) (done, read int)
TEXT ·spread64AVX2(SB), NOSPLIT, $0-64
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ last+16(FP), R8
	MOVQ valid+24(FP), R9
	MOVQ groups+32(FP), R10
	MOVQ plans+40(FP), R11
	XORL BX, BX
	XORL CX, CX

group:
	CMPQ    BX, R8
	JA      done
	MOVBLZX (R9)(CX*1), DX
	MOVL    DX, AX
	ANDL    $15, AX
	SPREAD(8)
	MOVL    DX, AX
	SHRL    $4, AX
	SPREAD(8)
	INCQ    CX
	CMPQ    CX, R10
	JB      group

done:
	MOVQ CX, done+48(FP)
	MOVQ BX, read+56(FP)
	VZEROUPPER
	RET
