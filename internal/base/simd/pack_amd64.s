//go:build !purego

#include "textflag.h"

// packNarrowAVX2 and packWideAVX2 pack one or more groups of eight values into width bytes each. The first takes
// widths up to 16, and the second those above. Both store 16 bytes at a time, so they write past the packed bytes.
// Their Go twin is packGo.

// COUNT puts a shift count in every 64-bit lane.
#define COUNT(r, x, y) VMOVQ r, x; VPBROADCASTQ x, y

// PAIRS loads eight values, and joins each two in a 64-bit lane of Y0. Y8 holds the width, Y15 zeros.
#define PAIRS \
	VMOVDQU  (SI), Y0; \
	VPSRLQ   $32, Y0, Y1; \
	VPSLLVQ  Y8, Y1, Y1; \
	VPBLENDD $0xaa, Y15, Y0, Y0; \
	VPOR     Y1, Y0, Y0

// func packNarrowAVX2(dst *byte, values *uint32, groups, width int)
TEXT ·packNarrowAVX2(SB), NOSPLIT, $0-32
	MOVQ  dst+0(FP), DI
	MOVQ  values+8(FP), SI
	MOVQ  groups+16(FP), CX
	MOVQ  width+24(FP), DX
	VPXOR Y15, Y15, Y15
	COUNT(DX, X8, Y8)
	LEAQ  (DX)(DX*1), AX
	COUNT(AX, X9, Y9)
	ADDQ  AX, AX
	COUNT(AX, X10, Y10)
	MOVQ  $64, BX
	SUBQ  AX, BX
	COUNT(BX, X11, Y11)

loop:
	PAIRS
	VPSRLDQ      $8, Y0, Y1
	VPSLLVQ      Y9, Y1, Y1
	VPOR         Y1, Y0, Y0 // four values in the low lane of each half
	VEXTRACTI128 $1, Y0, X1
	VPSLLVQ      X10, X1, X2
	VPSRLVQ      X11, X1, X1
	VPOR         X2, X0, X0
	VPUNPCKLQDQ  X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         $32, SI
	ADDQ         DX, DI
	DECQ         CX
	JNZ          loop
	VZEROUPPER
	RET

// func packWideAVX2(dst *byte, values *uint32, groups, width int)
//
// Each half of the register packs four values. With an odd width the second half starts in the middle
// of a byte, and is moved up by four bits.
TEXT ·packWideAVX2(SB), NOSPLIT, $0-32
	MOVQ  dst+0(FP), DI
	MOVQ  values+8(FP), SI
	MOVQ  groups+16(FP), CX
	MOVQ  width+24(FP), DX
	VPXOR Y15, Y15, Y15
	COUNT(DX, X8, Y8)
	LEAQ  (DX)(DX*1), AX
	COUNT(AX, X9, Y9)
	MOVQ  $64, BX
	SUBQ  AX, BX
	COUNT(BX, X10, Y10)
	MOVQ  DX, R8
	SHRQ  $1, R8          // the byte in which the second half starts
	MOVQ  DX, AX
	ANDQ  $1, AX
	SHLQ  $2, AX
	COUNT(AX, X11, Y11)
	MOVQ  $64, BX
	SUBQ  AX, BX
	COUNT(BX, X12, Y12)
	LEAQ  -64(R8*8), AX
	COUNT(AX, X13, Y13)

loop:
	PAIRS
	VPSRLDQ      $8, Y0, Y1
	VPSLLVQ      Y9, Y1, Y2
	VPSRLVQ      Y10, Y1, Y1
	VPOR         Y2, Y0, Y0
	VPUNPCKLQDQ  Y1, Y0, Y0
	VMOVDQU      X0, (DI)
	VEXTRACTI128 $1, Y0, X1
	VPSLLDQ      $8, X1, X2
	VPSRLVQ      X12, X2, X2
	VPSLLVQ      X11, X1, X1
	VPOR         X2, X1, X1
	VPSRLDQ      $8, X0, X0
	VPSRLVQ      X13, X0, X0 // what the first half has in the shared byte
	VPOR         X0, X1, X1
	VMOVDQU      X1, (DI)(R8*1)
	ADDQ         $32, SI
	ADDQ         DX, DI
	DECQ         CX
	JNZ          loop
	VZEROUPPER
	RET
