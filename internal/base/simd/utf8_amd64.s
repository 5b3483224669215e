//go:build !purego

#include "textflag.h"

// utf8AVX2 reports whether each byte of one or more blocks of 32 may follow the three bytes before it.
// Its Go twin is utf8.Valid.

#define BROADCAST(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTB x, y

// func utf8AVX2(text *byte, blocks int, tables *[3][16]byte) bool
TEXT ·utf8AVX2(SB), NOSPLIT, $0-25
	MOVQ           text+0(FP), SI
	MOVQ           blocks+8(FP), CX
	MOVQ           tables+16(FP), AX
	VBROADCASTI128 (AX), Y8
	VBROADCASTI128 16(AX), Y9
	VBROADCASTI128 32(AX), Y10
	BROADCAST($0x0f, X11, Y11)
	BROADCAST($(0xe0-0x80), X12, Y12)
	BROADCAST($(0xf0-0x80), X13, Y13)
	BROADCAST($0x80, X14, Y14)

block:
	VMOVDQU (SI), Y0
	VPOR    -3(SI), Y0, Y1
	VPTEST  Y14, Y1
	JZ      next // all is ASCII

	// Y0 gets the faults that each byte makes with the one before it.
	VMOVDQU -1(SI), Y1
	VPSRLW  $4, Y0, Y0
	VPSRLW  $4, Y1, Y2
	VPAND   Y11, Y0, Y0
	VPAND   Y11, Y1, Y1
	VPAND   Y11, Y2, Y2
	VPSHUFB Y0, Y10, Y0
	VPSHUFB Y1, Y9, Y1
	VPSHUFB Y2, Y8, Y2
	VPAND   Y1, Y0, Y0
	VPAND   Y2, Y0, Y0

	// The top bit says that two continuations meet. They must do so exactly where a longer character began before.
	VMOVDQU  -2(SI), Y1
	VMOVDQU  -3(SI), Y2
	VPSUBUSB Y12, Y1, Y1
	VPSUBUSB Y13, Y2, Y2
	VPOR     Y2, Y1, Y1
	VPAND    Y14, Y1, Y1
	VPXOR    Y1, Y0, Y0
	VPTEST   Y0, Y0
	JNZ      done

next:
	ADDQ $32, SI
	DECQ CX
	JNZ  block

done:
	SETEQ ret+24(FP)
	VZEROUPPER
	RET
