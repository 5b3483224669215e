//go:build !purego

#include "textflag.h"

// unsplit4AVX2 and unsplit8AVX2 make one or more blocks of sixteen values. They interleave the streams by bytes, then
// by pairs of bytes, and then by fours. Their Go twin is unsplitGo.

// QUADS interleaves 16 bytes of four streams that start at from and lie BX apart. DX is three times BX.
#define QUADS(from, a, b, c, d) \
	VMOVDQU    (from), X8;             \
	VMOVDQU    (from)(BX*2), X9;       \
	VPUNPCKLBW (from)(BX*1), X8, X10;  \
	VPUNPCKHBW (from)(BX*1), X8, X11;  \
	VPUNPCKLBW (from)(DX*1), X9, X12;  \
	VPUNPCKHBW (from)(DX*1), X9, X13;  \
	VPUNPCKLWD X12, X10, a;            \
	VPUNPCKHWD X12, X10, b;            \
	VPUNPCKLWD X13, X11, c;            \
	VPUNPCKHWD X13, X11, d

// WORDS stores four values from their low and their high halves.
#define WORDS(low, high, at) \
	VPUNPCKLDQ high, low, X8; \
	VPUNPCKHDQ high, low, X9; \
	VMOVDQU    X8, (at)(DI);  \
	VMOVDQU    X9, (at+16)(DI)

// func unsplit4AVX2(dst, src *byte, stride, blocks int)
TEXT ·unsplit4AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), BX
	MOVQ blocks+24(FP), CX
	LEAQ (BX)(BX*2), DX

block:
	QUADS(SI, X0, X1, X2, X3)
	VMOVDQU X0, (DI)
	VMOVDQU X1, 16(DI)
	VMOVDQU X2, 32(DI)
	VMOVDQU X3, 48(DI)
	ADDQ    $16, SI
	ADDQ    $64, DI
	DECQ    CX
	JNZ     block
	RET

// func unsplit8AVX2(dst, src *byte, stride, blocks int)
TEXT ·unsplit8AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), BX
	MOVQ blocks+24(FP), CX
	LEAQ (BX)(BX*2), DX

block:
	LEAQ (SI)(BX*4), AX
	QUADS(SI, X0, X1, X2, X3)
	QUADS(AX, X4, X5, X6, X7)
	WORDS(X0, X4, 0)
	WORDS(X1, X5, 32)
	WORDS(X2, X6, 64)
	WORDS(X3, X7, 96)
	ADDQ $16, SI
	ADDQ $128, DI
	DECQ CX
	JNZ  block
	RET
