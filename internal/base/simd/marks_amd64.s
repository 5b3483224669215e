//go:build !purego

#include "textflag.h"

// HALF marks the 32 bytes at an offset from SI, and stores their bits at an offset from DI.
#define HALF(from, to) \
	VMOVDQU   from(SI), Y3; \
	VPCMPEQB  Y0, Y3, Y4;   \
	VPCMPEQB  Y1, Y3, Y5;   \
	VPCMPEQB  Y2, Y3, Y3;   \
	VPOR      Y4, Y5, Y4;   \
	VPOR      Y4, Y3, Y3;   \
	VPMOVMSKB Y3, AX;       \
	MOVL      AX, to(DI)

// func markSeparatorsAVX2(marks *uint64, text *byte, words int, delimiter byte)
TEXT ·markSeparatorsAVX2(SB), NOSPLIT, $0-25
	MOVQ         marks+0(FP), DI
	MOVQ         text+8(FP), SI
	MOVQ         words+16(FP), CX
	MOVBLZX      delimiter+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVL         $'\n', AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	MOVL         $'\r', AX
	VMOVD        AX, X2
	VPBROADCASTB X2, Y2

loop:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
