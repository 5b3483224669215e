//go:build !purego

#include "textflag.h"

// minMax32AVX2 and minMax64AVX2 read one or more blocks of 64 bytes, and XOR each value with flip. They store each
// lane's minimum in the first half of lanes, and its maximum in the second. Their Go twin is minMaxGo.

// BROADCAST puts r in every 64-bit lane of y, whose low half is x.
#define BROADCAST(r, x, y) VMOVQ r, x; VPBROADCASTQ x, y

// func minMax32AVX2(lanes *[8]int64, values *byte, blocks int, flip int64)
TEXT ·minMax32AVX2(SB), NOSPLIT, $0-32
	MOVQ         lanes+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         blocks+16(FP), CX
	MOVQ         flip+24(FP), AX
	VMOVQ        AX, X8
	VPBROADCASTD X8, Y8
	VPXOR        (SI), Y8, Y0
	VMOVDQA      Y0, Y1

loop:
	VPXOR   (SI), Y8, Y2
	VPXOR   32(SI), Y8, Y3
	VPMINSD Y2, Y3, Y4
	VPMAXSD Y2, Y3, Y5
	VPMINSD Y4, Y0, Y0
	VPMAXSD Y5, Y1, Y1
	ADDQ    $64, SI
	DECQ    CX
	JNZ     loop
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VZEROUPPER
	RET

// func minMax64AVX2(lanes *[8]int64, values *byte, blocks int, flip int64)
TEXT ·minMax64AVX2(SB), NOSPLIT, $0-32
	MOVQ    lanes+0(FP), DI
	MOVQ    values+8(FP), SI
	MOVQ    blocks+16(FP), CX
	MOVQ    flip+24(FP), AX
	BROADCAST(AX, X8, Y8)
	VPXOR   (SI), Y8, Y0
	VMOVDQA Y0, Y1

loop:
	VPXOR     (SI), Y8, Y2
	VPXOR     32(SI), Y8, Y3
	VPCMPGTQ  Y3, Y2, Y6
	VBLENDVPD Y6, Y3, Y2, Y4
	VBLENDVPD Y6, Y2, Y3, Y5
	VPCMPGTQ  Y4, Y0, Y6
	VBLENDVPD Y6, Y4, Y0, Y0
	VPCMPGTQ  Y1, Y5, Y7
	VBLENDVPD Y7, Y5, Y1, Y1
	ADDQ      $64, SI
	DECQ      CX
	JNZ       loop
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	VZEROUPPER
	RET
