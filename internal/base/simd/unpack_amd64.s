//go:build !purego

#include "textflag.h"

// unpack32AVX2 unpacks one or more groups of eight values, as an unpackPlan directs. Its Go twin is unpack32Go.
//
// highest32AVX2 returns the greatest value in one or more groups of sixteen. Its Go twin is highest32Go.

// func unpack32AVX2(dst *uint32, src *byte, groups, width int, plan *unpackPlan)
TEXT ·unpack32AVX2(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         groups+16(FP), BX
	MOVQ         width+24(FP), CX
	MOVQ         plan+32(FP), AX
	VMOVDQU      (AX), Y1
	VMOVDQU      32(AX), Y2
	MOVQ         $1, AX
	SHLQ         CX, AX
	DECQ         AX
	VMOVQ        AX, X3
	VPBROADCASTD X3, Y3
	MOVQ         CX, DX
	SHRQ         $1, DX

group:
	VMOVDQU     (SI), X0
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0
	VPSHUFB     Y1, Y0, Y0
	VPSRLVD     Y2, Y0, Y0
	VPAND       Y3, Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        CX, SI
	ADDQ        $32, DI
	DECQ        BX
	JNZ         group
	VZEROUPPER
	RET

// func highest32AVX2(values *uint32, groups int) uint32
TEXT ·highest32AVX2(SB), NOSPLIT, $0-20
	MOVQ  values+0(FP), SI
	MOVQ  groups+8(FP), BX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

group:
	VPMAXUD (SI), Y0, Y0
	VPMAXUD 32(SI), Y1, Y1
	ADDQ    $64, SI
	DECQ    BX
	JNZ     group

	VPMAXUD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+16(FP)
	VZEROUPPER
	RET
