//go:build !purego

#include "textflag.h"

// ABOVE gives out a bit for each of the 64 levels at from that is above limit. It overwrites DX.
#define ABOVE(from, limit, out) \
	VMOVDQU   (from), Y0;     \
	VMOVDQU   32(from), Y1;   \
	VPCMPGTB  limit, Y0, Y0;  \
	VPCMPGTB  limit, Y1, Y1;  \
	VPMOVMSKB Y0, out;        \
	VPMOVMSKB Y1, DX;         \
	SHLQ      $32, DX;        \
	ORQ       DX, out

// countAboveAVX2 counts the levels above a limit in one or more blocks of 64. Its Go twin is countAtLeastGo.

// func countAboveAVX2(levels *uint8, blocks int, limit int8) int
TEXT ·countAboveAVX2(SB), NOSPLIT, $0-32
	MOVQ         levels+0(FP), SI
	MOVQ         blocks+8(FP), CX
	MOVBLZX      limit+16(FP), AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2
	XORL         BX, BX

block:
	ABOVE(SI, Y2, AX)
	POPCNTQ AX, AX
	ADDQ    AX, BX
	ADDQ    $64, SI
	DECQ    CX
	JNZ     block
	MOVQ    BX, ret+24(FP)
	VZEROUPPER
	RET

// listSlotsAVX2 finds the slots in one or more blocks of 64 entries. An entry counts if its definition level is above
// one limit and its repetition level is not above the next. The first two limits are for slots, and the others for
// elements. It returns the numbers of both. Its Go twin is listSlotsGo.
//
// R11 has a bit for each entry of the block that begins a slot, and R12 for each that begins an element.
// BX counts the slots, and R10 the elements of the earlier blocks.

// func listSlotsAVX2(slotDefs *uint8, offsets *int32, defs, reps *uint8, blocks int, limits *[4]int8)
//	(slots, total int)
TEXT ·listSlotsAVX2(SB), NOSPLIT, $0-64
	MOVQ         slotDefs+0(FP), DI
	MOVQ         offsets+8(FP), R8
	MOVQ         defs+16(FP), SI
	MOVQ         reps+24(FP), R9
	MOVQ         blocks+32(FP), CX
	MOVQ         limits+40(FP), AX
	VPBROADCASTB (AX), Y2
	VPBROADCASTB 1(AX), Y3
	VPBROADCASTB 2(AX), Y4
	VPBROADCASTB 3(AX), Y5
	XORL         BX, BX
	XORL         R10, R10

block:
	ABOVE(SI, Y4, R12)
	ABOVE(R9, Y5, AX)
	ANDNQ R12, AX, R12
	ABOVE(SI, Y2, R11)
	ABOVE(R9, Y3, AX)
	ANDNQ R11, AX, R11
	JZ    next

slot:
	TZCNTQ  R11, AX
	BZHIQ   AX, R12, DX
	POPCNTQ DX, DX
	ADDL    R10, DX
	MOVBLZX (SI)(AX*1), AX
	MOVB    AX, (DI)(BX*1)
	MOVL    DX, (R8)(BX*4)
	INCQ    BX
	BLSRQ   R11, R11
	JNZ     slot

next:
	POPCNTQ R12, R12
	ADDQ    R12, R10
	ADDQ    $64, SI
	ADDQ    $64, R9
	DECQ    CX
	JNZ     block
	MOVQ    BX, slots+48(FP)
	MOVQ    R10, total+56(FP)
	VZEROUPPER
	RET
