//go:build !purego

#include "textflag.h"

// streamAVX2 copies one or more cache lines to an aligned destination, with non-temporal stores. Its Go twin is copy.

// func streamAVX2(dst, src *byte, lines int)
TEXT ·streamAVX2(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ lines+16(FP), CX

line:
	VMOVDQU  (SI), Y0
	VMOVDQU  32(SI), Y1
	VMOVNTDQ Y0, (DI)
	VMOVNTDQ Y1, 32(DI)
	ADDQ     $64, SI
	ADDQ     $64, DI
	DECQ     CX
	JNZ      line
	SFENCE // other cores must see these stores before any later one
	VZEROUPPER
	RET

// streamGather8AVX2 and streamGather16AVX2 write one or more groups of four values of so many bytes, to an aligned
// destination and with non-temporal stores. Their twin is the caller's loop.

// POSITIONS takes the next four positions from R10.
#define POSITIONS \
	MOVL (R10), AX;   \
	MOVL 4(R10), BX;  \
	MOVL 8(R10), DX;  \
	MOVL 12(R10), R8; \
	ADDQ $16, R10

// func streamGather8AVX2(dst, src *byte, at *uint32, groups int)
TEXT ·streamGather8AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ at+16(FP), R10
	MOVQ groups+24(FP), CX

group:
	POSITIONS
	VMOVQ       (SI)(AX*8), X0
	VMOVQ       (SI)(DX*8), X1
	VPINSRQ     $1, (SI)(BX*8), X0, X0
	VPINSRQ     $1, (SI)(R8*8), X1, X1
	VINSERTI128 $1, X1, Y0, Y0
	VMOVNTDQ    Y0, (DI)
	ADDQ        $32, DI
	DECQ        CX
	JNZ         group
	SFENCE
	VZEROUPPER
	RET

// func streamGather16AVX2(dst, src *byte, at *uint32, groups int)
TEXT ·streamGather16AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ at+16(FP), R10
	MOVQ groups+24(FP), CX

group:
	POSITIONS
	SHLQ        $4, AX
	SHLQ        $4, BX
	SHLQ        $4, DX
	SHLQ        $4, R8
	VMOVDQU     (SI)(AX*1), X0
	VMOVDQU     (SI)(DX*1), X1
	VINSERTI128 $1, (SI)(BX*1), Y0, Y0
	VINSERTI128 $1, (SI)(R8*1), Y1, Y1
	VMOVNTDQ    Y0, (DI)
	VMOVNTDQ    Y1, 32(DI)
	ADDQ        $64, DI
	DECQ        CX
	JNZ         group
	SFENCE
	VZEROUPPER
	RET
