//go:build !purego

#include "textflag.h"

// undelta32BMI2 and undelta64BMI2 write one or more running sums. Their Go twin is undeltaGo.

// TERM adds the step R10, and the value of R8 bits at bit BX, to the sum R9. It moves BX on to the next value.
#define TERM \
	MOVQ  BX, AX;             \
	SHRQ  $3, AX;             \
	MOVL  BX, DX;             \
	ANDL  $7, DX;             \
	SHRXQ DX, (SI)(AX*1), AX; \
	BZHIQ R8, AX, AX;         \
	ADDQ  R10, AX;            \
	ADDQ  AX, R9;             \
	ADDQ  R8, BX

// func undelta32BMI2(dst *uint32, n int, src *byte, bit, width int, last, step uint64)
TEXT ·undelta32BMI2(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ n+8(FP), CX
	MOVQ src+16(FP), SI
	MOVQ bit+24(FP), BX
	MOVQ width+32(FP), R8
	MOVQ last+40(FP), R9
	MOVQ step+48(FP), R10
	PCALIGN $64

value:
	TERM
	MOVL R9, (DI)
	ADDQ $4, DI
	DECQ CX
	JNZ  value
	RET

// func undelta64BMI2(dst *uint64, n int, src *byte, bit, width int, last, step uint64)
TEXT ·undelta64BMI2(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ n+8(FP), CX
	MOVQ src+16(FP), SI
	MOVQ bit+24(FP), BX
	MOVQ width+32(FP), R8
	MOVQ last+40(FP), R9
	MOVQ step+48(FP), R10
	PCALIGN $64

value:
	TERM
	MOVQ R9, (DI)
	ADDQ $8, DI
	DECQ CX
	JNZ  value
	RET
