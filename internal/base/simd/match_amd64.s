//go:build !purego

#include "textflag.h"

// matchAVX2 takes one or more steps in each of a Matcher's four lanes. It advances at, writes each lane's matches from
// next on, and stores their number in count. The argument one is always 1: a conditional move takes no constant, and no
// register is free. Its Go twin is Matcher.stepGo.

// STEP always writes a Match at NEXT, but keeps it only if it is long enough.
#define STEP(TABLE, AT, NEXT) \
	MOVQ      (SI)(AT*1), AX       \
	IMULQ     DX, AX               \
	SHRQ      $51, AX              \
	MOVL      AT, BX               \
	SUBW      TABLE(DI)(AX*2), BX  \
	MOVW      AT, TABLE(DI)(AX*2)  \
	MOVWLZX   BX, BX               \
	MOVL      AT, (NEXT)           \
	MOVW      BX, 4(NEXT)          \
	MOVQ      AT, AX               \
	SUBQ      BX, AX               \
	VMOVDQU   (SI)(AT*1), Y0       \
	VPCMPEQB  (SI)(AX*1), Y0, Y0   \
	VPMOVMSKB Y0, AX               \
	NOTL      AX                   \
	TZCNTL    AX, AX               \
	MOVW      AX, 6(NEXT)          \
	LEAQ      8(NEXT), BX          \
	CMPL      AX, $4               \
	CMOVQCC   BX, NEXT             \
	CMOVQCS   one+56(FP), AX       \
	ADDQ      AX, AT

#define LOAD(OFF, AT, NEXT) \
	MOVQ OFF(AX), AT \
	MOVQ OFF(BX), NEXT

#define SAVE(OFF, AT, NEXT) \
	MOVQ AT, OFF(AX)   \
	SUBQ OFF(BX), NEXT \
	SHRQ $3, NEXT      \
	MOVQ NEXT, OFF(CX)

// func matchAVX2(text *byte, table *uint16, at *[4]int, next *[4]*Match, count *[4]int, steps int, factor, one uint64)
TEXT ·matchAVX2(SB), NOSPLIT, $0-64
	MOVQ text+0(FP), SI
	MOVQ table+8(FP), DI
	MOVQ at+16(FP), AX
	MOVQ next+24(FP), BX
	MOVQ steps+40(FP), CX
	MOVQ factor+48(FP), DX
	LOAD(0, R8, R12)
	LOAD(8, R9, R13)
	LOAD(16, R10, R14)
	LOAD(24, R11, R15)

loop:
	STEP(0, R8, R12)
	STEP(16384, R9, R13)
	STEP(32768, R10, R14)
	STEP(49152, R11, R15)
	DECQ CX
	JNZ  loop

	MOVQ at+16(FP), AX
	MOVQ next+24(FP), BX
	MOVQ count+32(FP), CX
	SAVE(0, R8, R12)
	SAVE(8, R9, R13)
	SAVE(16, R10, R14)
	SAVE(24, R11, R15)
	VZEROUPPER
	RET
