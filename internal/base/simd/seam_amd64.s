//go:build !purego

#include "textflag.h"

// swapWordsAVX2 swaps the pairs in one or more blocks of four words. It stores two pairs in bound, whose OR is the
// result of SwapWords. Its Go twin is swapWordsGo.
//
// narrowAVX2 keeps the low halves in one or more blocks of four values. For each of the four positions in a block, it
// stores the greatest low half and the greatest high half in top. Its Go twin is narrowGo.

// func swapWordsAVX2(dst, src *uint64, blocks int, bound *[4]uint64)
TEXT ·swapWordsAVX2(SB), NOSPLIT, $0-32
	MOVQ  dst+0(FP), DI
	MOVQ  src+8(FP), SI
	MOVQ  blocks+16(FP), CX
	MOVQ  bound+24(FP), DX
	VPXOR Y0, Y0, Y0

loop:
	VMOVDQU (SI), Y1
	VPSHUFD $0x4e, Y1, Y2
	VMOVDQU Y2, (DI)
	VPSHUFD $0x55, Y1, Y3 // the top half of each high word, across its pair
	VPSRAD  $31, Y3, Y3
	VPXOR   Y3, Y1, Y1
	VPOR    Y1, Y0, Y0
	ADDQ    $32, SI
	ADDQ    $32, DI
	DECQ    CX
	JNZ     loop
	VMOVDQU Y0, (DX)
	VZEROUPPER
	RET

// func narrowAVX2(dst *int32, src *int64, blocks int, top *[8]uint32)
TEXT ·narrowAVX2(SB), NOSPLIT, $0-32
	MOVQ  dst+0(FP), DI
	MOVQ  src+8(FP), SI
	MOVQ  blocks+16(FP), CX
	MOVQ  top+24(FP), DX
	VPXOR Y0, Y0, Y0

loop:
	VMOVDQU (SI), Y1
	VPMAXUD Y1, Y0, Y0
	VPSHUFD $0x08, Y1, Y1
	VPERMQ  $0x08, Y1, Y1
	VMOVDQU X1, (DI)
	ADDQ    $32, SI
	ADDQ    $16, DI
	DECQ    CX
	JNZ     loop
	VMOVDQU Y0, (DX)
	VZEROUPPER
	RET
